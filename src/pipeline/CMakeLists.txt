find_package(SQLite3 REQUIRED)
find_library(QUICKJS_LIBRARY quickjs PATH_SUFFIXES quickjs REQUIRED)
headrace_library(pipeline headrace_copy headrace_database headrace_transform SQLite3::SQLite3 ${QUICKJS_LIBRARY})

include(moment.cmake)
file(READ language/prelude.js PRELUDE_SOURCE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS language/prelude.js)
configure_file(language/script_sources.cc.in script_sources.cc @ONLY)
target_sources(headrace_pipeline PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/script_sources.cc)
