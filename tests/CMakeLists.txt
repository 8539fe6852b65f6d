pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_subdirectory(bench)
add_subdirectory(cli)
add_subdirectory(client)
add_subdirectory(cpu)
