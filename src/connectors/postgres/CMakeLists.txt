find_library(LIBPQ_LIBRARY pq REQUIRED)
find_package(OpenSSL 3 REQUIRED)
headrace_library(postgres headrace_client_common headrace_source headrace_database ${LIBPQ_LIBRARY} OpenSSL::SSL)
