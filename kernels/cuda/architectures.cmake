# Sets CMAKE_CUDA_ARCHITECTURES, unless the user has. Each gets machine code, because a driver older
# than the toolkit cannot compile its PTX. A build for all GPUs has PTX too, for later families.

# pip builds a Release too, but mostly for the machine that it runs on.
if(NOT DEFINED UNIQD_ALL_GPUS AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT SKBUILD)
  set(UNIQD_ALL_GPUS ON)
endif()

if(DEFINED CMAKE_CUDA_ARCHITECTURES OR NOT "$ENV{CUDAARCHS}" STREQUAL "")
  return()
endif()

set(supported 75 80 86 89 90 100 120)

execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                OUTPUT_VARIABLE gpus ERROR_QUIET)
string(REGEX MATCHALL "[0-9]+\\.[0-9]" wanted "${gpus}")
list(TRANSFORM wanted REPLACE "\\." "")
list(REMOVE_DUPLICATES wanted)

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
string(REGEX MATCHALL "[0-9]+" known "${known}")
list(GET supported 0 oldest)
set(architectures "")
foreach(architecture IN LISTS wanted)
  if(architecture LESS oldest)
    continue()
  elseif(NOT architecture IN_LIST known)
    set(UNIQD_ALL_GPUS ON)
  endif()
  list(APPEND architectures ${architecture}-real)
endforeach()

# No kernel can run, so one kind will do. It is not cached, so that a later build can have all.
if(NOT architectures AND NOT UNIQD_ALL_GPUS AND UNIQD_ONLY_RUNS_HERE)
  set(CMAKE_CUDA_ARCHITECTURES 90-real)
  unset(architectures)
  return()
endif()

# With no GPU in sight, the driver may not work yet, or the build may be for another machine.
if(NOT architectures AND NOT UNIQD_ALL_GPUS)
  message(STATUS "No supported GPU was found, so building for all. CUDAARCHS=86-real, say, is faster")
endif()
if(UNIQD_ALL_GPUS OR NOT architectures)
  set(architectures "")
  foreach(architecture IN LISTS supported)
    if(architecture IN_LIST known)
      list(APPEND architectures ${architecture}-real)
    endif()
  endforeach()
  list(TRANSFORM architectures REPLACE -real "" AT 0) # so with PTX as well
endif()
set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "The GPUs to compile for")
unset(architectures) # CMake 3.22's own scripts append to a variable of this name
