# The drivers themselves are loaded at run time.
find_library(ADBC_MANAGER_LIBRARY adbc_driver_manager REQUIRED)
headrace_library(adbc headrace_client_common ${ADBC_MANAGER_LIBRARY})
