# Gives the daemon an nng that calls the functions of nng_fixes.c.
#
# A shared library may bind its own calls inside itself, as all of Ubuntu's do. So the daemon links
# a copy of the static library, in which those calls are renamed.
set(nng_archive ${nng_folder}/libnng.a)
set(fixed_archive ${CMAKE_CURRENT_BINARY_DIR}/libnng_fixed.a)

# Makes one member of the copy call fixed_FUNCTION for FUNCTION, if nng is older than the version.
macro(redirect_before version member function)
  if(NNG_VERSION VERSION_LESS ${version})
    list(APPEND redirections
         COMMAND ${CMAKE_AR} x ${fixed_archive} ${member}
         COMMAND ${CMAKE_OBJCOPY} -R .gnu.lto_* --redefine-sym ${function}=fixed_${function} ${member}
         COMMAND ${CMAKE_AR} rs ${fixed_archive} ${member})
  endif()
endmacro()
redirect_before(1.6 posix_ipcconn.c.o sendmsg)
redirect_before(1.6 rep.c.o nni_aio_fini)
redirect_before(1.9 ipc.c.o nng_stream_recv)
redirect_before(1.9 ipc.c.o nng_stream_send)

if(redirections AND EXISTS ${nng_archive})
  add_custom_command(OUTPUT ${fixed_archive} DEPENDS ${nng_archive} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${nng_archive} ${fixed_archive} ${redirections})
  target_sources(uniqd_daemon PRIVATE transport/nng_fixes.c ${fixed_archive})
  # Whole, so that no call is left to reach the shared library.
  target_link_libraries(uniqd_daemon PUBLIC -Wl,--whole-archive ${fixed_archive}
                                            -Wl,--no-whole-archive)
  execute_process(COMMAND ${CMAKE_NM} -u ${nng_archive} OUTPUT_VARIABLE imports ERROR_QUIET)
  if(imports MATCHES " mbedtls_")
    foreach(name IN ITEMS mbedtls mbedx509 mbedcrypto)
      find_library(${name}_LIBRARY ${name} HINTS ${nng_folder} REQUIRED)
      target_link_libraries(uniqd_daemon PUBLIC ${${name}_LIBRARY})
    endforeach()
  endif()
elseif(NNG_VERSION VERSION_LESS 1.9)
  # With only a shared library, the dynamic linker can redirect the calls that go through it.
  execute_process(COMMAND ${CMAKE_READELF} -rW ${NNG_LIBRARY} OUTPUT_VARIABLE relocations)
  if(NNG_VERSION VERSION_LESS 1.6 OR NOT relocations MATCHES " nng_stream_recv")
    message(FATAL_ERROR "With this build of nng ${NNG_VERSION}, a client that hangs up could stop "
                        "the daemon. Install its static library as ${nng_archive}, or use nng 1.9 "
                        "or later.")
  endif()
  target_sources(uniqd_daemon PRIVATE transport/nng_fixes.c)
  set_property(SOURCE transport/nng_fixes.c PROPERTY COMPILE_DEFINITIONS NNG_IS_INTERPOSED)
endif()
