name: postgis
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgis=3.6
  - postgresql=18
  - tzdata
