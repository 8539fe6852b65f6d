# Installs the file ${unit}, pointed at the uniqd in ${bin_dir} of the prefix.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
cmake_path(ABSOLUTE_PATH bin_dir BASE_DIRECTORY "${prefix}/")
string(REPLACE "%" "%%" bin_dir "${bin_dir}")
file(READ "${unit}" text)
string(REPLACE "/usr/local/bin/uniqd" "${bin_dir}/uniqd" text "${text}")

file(INSTALL "${unit}" DESTINATION "${prefix}/lib/systemd/system")
file(WRITE "$ENV{DESTDIR}${prefix}/lib/systemd/system/uniqd.service" "${text}")
