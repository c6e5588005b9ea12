name: mysql-5
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mysql=5.7
