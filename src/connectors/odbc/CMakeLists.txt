# The driver manager is loaded at run time: the installed drivers are registered with the system's.
headrace_library(odbc headrace_mysql headrace_oracle headrace_postgres headrace_sqlserver ${CMAKE_DL_LIBS})
