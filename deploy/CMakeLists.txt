include(CMakePackageConfigHelpers)

set(cmake_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/uniqd)
install(EXPORT uniqd NAMESPACE uniqd:: FILE uniqd-config.cmake DESTINATION ${cmake_package_dir})
write_basic_package_version_file(uniqd-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/uniqd-config-version.cmake DESTINATION ${cmake_package_dir})

install(FILES uniqd.sysusers DESTINATION lib/sysusers.d RENAME uniqd.conf COMPONENT daemon)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(units ${PROJECT_SOURCE_DIR}/systemd)
file(GLOB system_units CONFIGURE_DEPENDS ${units}/*.path ${units}/*.service ${units}/*.socket)
file(GLOB user_units CONFIGURE_DEPENDS ${units}/user/*.service ${units}/user/*.socket)
file(GLOB configuration CONFIGURE_DEPENDS uniqd.conf)
configure_file(install_with_paths.cmake.in install_with_paths.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_with_paths.cmake ALL_COMPONENTS)

# A package's files belong in /usr, and GNUInstallDirs chooses their folders by the prefix.
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  add_subdirectory(debian)
endif()
