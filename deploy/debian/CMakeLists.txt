# The .deb files that ./run package builds: uniqd, which is whole, and uniqd-client.
set(UNIQD_PACKAGER "uniqd maintainers <maintainers@uniqd.invalid>" CACHE STRING
    "The package's Maintainer field")

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(changelog changelog @ONLY)
set(control_files postinst prerm postrm triggers)
list(TRANSFORM control_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
if(configuration)
  list(APPEND control_files ${CMAKE_CURRENT_SOURCE_DIR}/conffiles)
endif()

execute_process(COMMAND gzip -9nf ${CMAKE_CURRENT_BINARY_DIR}/changelog COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/changelog.gz TYPE DOC)
# The daemon has a copy of nng in it.
install(FILES /usr/share/doc/libnng-dev/copyright TYPE DOC RENAME copyright.nng OPTIONAL
        COMPONENT daemon)
install(FILES lintian-overrides DESTINATION share/lintian/overrides RENAME uniqd COMPONENT daemon)

if(UNIQD_CUDA)
  set(gpus "This build uses NVIDIA GPUs if their driver is installed, and else the CPU.")
else()
  set(gpus "This build has no GPU back end, and serves from the CPU.")
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT ${UNIQD_PACKAGER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "daemon that runs unique, count and equal jobs on arrays")
set(CPACK_PACKAGE_DESCRIPTION
    "One daemon owns a workstation's GPUs and runs array jobs for any number of
processes. The package also has the uniqctl command, and the C library with
its headers.

${gpus}")
set(CPACK_SET_DESTDIR ON) # so that the units name /usr, not the staging folder
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/compress_manuals.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# OpenSSL is loaded at run time, where shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libssl3 | libssl3t64, systemd | systemd-standalone-sysusers | systemd-sysusers")
foreach(relation IN ITEMS PROVIDES CONFLICTS REPLACES)
  set(CPACK_DEBIAN_PACKAGE_${relation} uniqd-client)
endforeach()
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control_files})
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)

configure_file(client_package.cmake.in client_package.cmake @ONLY)
add_custom_target(package-client VERBATIM COMMAND ${CMAKE_CPACK_COMMAND} --config
                                                  ${CMAKE_CURRENT_BINARY_DIR}/client_package.cmake)
add_dependencies(package-client uniqctl)
if(UNIQD_CUDA)
  add_dependencies(package-client uniqd_plugin)
endif()
