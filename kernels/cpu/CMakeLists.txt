add_library(uniqd_cpu INTERFACE)
