cmake_minimum_required(VERSION 3.22...3.25)
project(uniqd VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Release covers every supported GPU" FORCE)
endif()
option(UNIQD_WERROR "Treat compiler warnings as errors" OFF)
set(UNIQD_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")

include(kernels/cuda/toolkit.cmake)
if(UNIQD_CUDA)
  include(kernels/cuda/architectures.cmake)
  enable_language(CXX CUDA)
  find_package(CUDAToolkit REQUIRED)
  list(JOIN CMAKE_CUDA_ARCHITECTURES ", " gpus)
  set(gpu_support "yes, with CUDA ${cuda_release} (${CMAKE_CUDA_COMPILER}), for ${gpus}")
endif()
message(STATUS "GPU support: ${gpu_support}.")
file(WRITE ${PROJECT_BINARY_DIR}/gpu-support.txt "GPU support: ${gpu_support}.\n") # for ./run

set(CMAKE_C_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${UNIQD_WERROR})
if(UNIQD_WERROR AND CMAKE_VERSION VERSION_LESS 3.24)
  message(FATAL_ERROR "UNIQD_WERROR needs CMake 3.24 or later.")
endif()

add_compile_definitions(_GNU_SOURCE UNIQD_VERSION="${PROJECT_VERSION}")
# Back-end tables and libuv callbacks have fixed signatures, so unused parameters are normal.
set(c_warnings -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes -Wmissing-prototypes
               -Wno-unused-parameter)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_warnings}>")
# Untuned, GCC clears a struct with a string instruction, whose start-up is much of a small call.
# This tuning calls memset(), as -mstringop-strategy would, but clang-tidy refuses that option.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(small_call_options -mtune=znver2)
endif()
# A small job passes through many small functions in many files, so uniqd is optimised as a whole.
# The objects keep their machine code, and all else is linked from that. With CUDA, C++'s compiler
# does the linking, and it can read only what its own version wrote.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT UNIQD_SANITIZE AND NOT SKBUILD
   AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug"
   AND (NOT UNIQD_CUDA OR CMAKE_CXX_COMPILER_VERSION STREQUAL CMAKE_C_COMPILER_VERSION))
  list(APPEND small_call_options -flto -ffat-lto-objects)
  add_link_options(-fno-lto)
  set(whole_program_options -flto -flto=auto) # only the first undoes -fno-lto
endif()
if(UNIQD_SANITIZE)
  set(sanitize -fsanitize=${UNIQD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:${sanitize}>")
  add_link_options(${sanitize})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_library(NNG_LIBRARY nng REQUIRED)
cmake_path(GET NNG_LIBRARY PARENT_PATH nng_folder)
find_path(NNG_INCLUDE_DIR nng/nng.h HINTS ${nng_folder}/../include REQUIRED)
include_directories(SYSTEM ${NNG_INCLUDE_DIR})
file(STRINGS ${NNG_INCLUDE_DIR}/nng/nng.h NNG_VERSION REGEX "^#define NNG_(MAJOR|MINOR|PATCH)_VERSION")
list(TRANSFORM NNG_VERSION REPLACE "^[^0-9]*([0-9]+).*" "\\1")
list(JOIN NNG_VERSION . NNG_VERSION)
if(NNG_VERSION VERSION_LESS 1.5.2 OR NNG_VERSION VERSION_GREATER_EQUAL 2)
  message(FATAL_ERROR "uniqd needs nng 1.5.2 or a later 1.x, but ${NNG_INCLUDE_DIR} has nng "
                      "${NNG_VERSION}. CMAKE_PREFIX_PATH can name another installation.")
endif()

include(GNUInstallDirs)
include(CTest)
# The other component is the daemon, with its units and settings.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME client)

add_subdirectory(proto)
add_subdirectory(proto/net)
add_subdirectory(kernels)
add_subdirectory(client)
add_subdirectory(client/files)
add_subdirectory(client/python)
# SKBUILD means that pip is building the Python package, which needs only libuniqd and its plug-in.
if(SKBUILD)
  return()
endif()

if(UNIQD_CUDA)
  install(TARGETS uniqd_plugin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} NAMELINK_SKIP)
endif()

pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
include(deploy/man_page.cmake)
add_subdirectory(daemon)
add_subdirectory(client/cli)

# Lets uniqctl find libuniqd in the build and under any prefix; Debian's loader needs no help with
# /usr. To edit a path on installing, CMake pads it with empty entries, which mean the current folder.
if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET uniqctl PROPERTY INSTALL_RPATH $ORIGIN/${lib_from_bin} $ORIGIN/../lib)
  set_target_properties(uniqctl uniqd uniqd_client PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                              INSTALL_RPATH_USE_LINK_PATH ON)
endif()

add_subdirectory(deploy)
add_subdirectory(docs/examples)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
