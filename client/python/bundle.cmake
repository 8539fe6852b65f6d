# Copies each library that ${modules} need into the wheel, except those that come with glibc and gcc.
# OpenSSL and zlib stay the system's, which Python uses too: a copy would miss their fixes.
file(GET_RUNTIME_DEPENDENCIES MODULES ${modules} RESOLVED_DEPENDENCIES_VAR libraries
     DIRECTORIES ${linked_from}
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|z|crypto)\\.so")
set(folder ${CMAKE_INSTALL_PREFIX}/uniqd/libraries)
file(MAKE_DIRECTORY ${folder})
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  file(COPY_FILE ${library} ${folder}/${name})
endforeach()
