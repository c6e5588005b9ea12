headrace_library(client_common headrace_api ${CMAKE_DL_LIBS})
