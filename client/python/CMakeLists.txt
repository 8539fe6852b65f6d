# One module for every CPython from 3.11, whose stable ABI is the first with the buffer protocol.
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module ${required})
if(NOT Python_FOUND)
  message(STATUS "Building without the Python package, which needs the headers of Python 3.11")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/uniqd)
add_library(uniqd_python MODULE
  core/answer.c core/arrow.c core/chunks.c core/client.c core/core.c core/dlpack.c core/each.c
  core/job.c core/join_text.c core/join_values.c core/library.c core/listing.c core/memory.c
  core/module.c core/named.c core/plain.c core/run.c core/view.c)
add_library(uniqd_python_readers MODULE core/core.c core/files.c)
add_dependencies(uniqd_python uniqd_python_readers)
set(modules uniqd_python uniqd_python_readers)
# A free-threaded CPython has no stable ABI, and gets a module of its own.
if(Python_SOABI MATCHES "^cpython-[0-9]+t")
  set(abi ${Python_SOABI})
else()
  set(abi abi3)
  set_property(TARGET ${modules} APPEND PROPERTY COMPILE_DEFINITIONS Py_LIMITED_API=0x030b0000)
endif()
target_include_directories(uniqd_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(uniqd_python PRIVATE uniqd_client Python::Module m)
target_link_libraries(uniqd_python_readers PRIVATE uniqd_files Python::Module)
set_target_properties(uniqd_python PROPERTIES OUTPUT_NAME _core)
set_target_properties(uniqd_python_readers PROPERTIES OUTPUT_NAME _readers)
set_target_properties(${modules} PROPERTIES
  PREFIX "" SUFFIX .${abi}.so LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  # The other libraries stay where they were found, until ./run wheel has auditwheel copy them in.
  set_target_properties(${modules} PROPERTIES INSTALL_RPATH $ORIGIN/libraries)
  set_target_properties(${modules} uniqd_client PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                                           BUILD_WITH_INSTALL_RPATH ON)
  # A wheel holds no symbolic link, so the file has its soname.
  get_target_property(soversion uniqd_client SOVERSION)
  set_target_properties(uniqd_client PROPERTIES VERSION ${soversion} INSTALL_RPATH $ORIGIN)
  install(TARGETS ${modules} DESTINATION uniqd COMPONENT python)
  install(TARGETS uniqd_client LIBRARY DESTINATION uniqd/libraries COMPONENT python NAMELINK_SKIP)
  # The plug-in takes the driver and libstdc++ from the system, as the process's other code does.
  if(UNIQD_CUDA)
    add_dependencies(uniqd_python uniqd_plugin)
    set_target_properties(uniqd_plugin PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS uniqd_plugin LIBRARY DESTINATION uniqd/libraries COMPONENT python NAMELINK_SKIP)
  endif()
else()
  # With build/python on PYTHONPATH, the package runs from the checkout.
  file(GLOB sources CONFIGURE_DEPENDS uniqd/*.py)
  file(MAKE_DIRECTORY ${package})
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
