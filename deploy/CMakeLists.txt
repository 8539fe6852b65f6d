install(FILES uniqd.sysusers DESTINATION lib/sysusers.d RENAME uniqd.conf)

# The unit names the program's path, which `cmake --install --prefix` can still change.
install(CODE "set(unit [[${PROJECT_SOURCE_DIR}/systemd/uniqd.service]])
              set(bin_dir [[${CMAKE_INSTALL_BINDIR}]])")
install(SCRIPT install_unit.cmake)
