enable_language(CXX)

uniqd_add_test(cpp LIBRARIES uniqd_client uniqd_cuda_program SOURCES conversions.cpp test_cpp.cpp)
add_dependencies(test-cpp uniqd-simulated)
# Optimising so many templates would take minutes.
target_compile_options(test-cpp PRIVATE -O0 -Wall -Wextra -Wshadow)
set_source_files_properties(conversions.cpp PROPERTIES COMPILE_OPTIONS "-g0;-w")
set_source_files_properties(test_cpp.cpp PROPERTIES COMPILE_OPTIONS "${sanitize}")

# The public headers are to be clean under strict ISO C++17.
add_executable(uniqd-weld-and-coalesce ${PROJECT_SOURCE_DIR}/docs/examples/weld_and_coalesce.cpp)
target_link_libraries(uniqd-weld-and-coalesce PRIVATE uniqd_client)
target_compile_options(uniqd-weld-and-coalesce PRIVATE -Wall -Wextra -Wpedantic -Wshadow)
set_target_properties(test-cpp uniqd-weld-and-coalesce PROPERTIES CXX_STANDARD 17
                                                                  CXX_EXTENSIONS OFF)

add_test(NAME cpp_refusals COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/refusals_test.sh ${CMAKE_CXX_COMPILER})

if(UNIQD_CUDA)
  uniqd_add_test(thrust GPU LIBRARIES uniqd_client CUDA::cudart_static SOURCES test_thrust.cu)
  add_dependencies(test-thrust uniqd_plugin)
endif()
