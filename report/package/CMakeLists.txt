# What is installed besides the programs, and the packages that CPack makes of it all.
function(seep_generate kind folder name)
  add_custom_command(OUTPUT seep.${kind} COMMAND seep --generate ${kind} > seep.${kind} DEPENDS seep)
  add_custom_target(seep_${kind} ALL DEPENDS seep.${kind})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seep.${kind} DESTINATION share/${folder} RENAME ${name})
endfunction()
seep_generate(man man/man1 seep.1)
seep_generate(bash bash-completion/completions seep)
seep_generate(zsh zsh/vendor-completions _seep)

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION share/doc/seep)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/seep)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(seep-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT seep NAMESPACE seep:: FILE seep-config.cmake DESTINATION lib/cmake/seep)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seep-config-version.cmake DESTINATION lib/cmake/seep)
configure_file(seep.pc.in seep.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seep.pc DESTINATION lib/pkgconfig)

set(CPACK_PACKAGE_CONTACT "The seep project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "native memory leak profiler for JVM and C++ processes")
set(CPACK_PACKAGE_DESCRIPTION "Run a program under seep, or attach to one, and it says which line leaks,
how much and how fast, and where the rest of resident memory is.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/open_to_all.cmake)
if(SEEP_PORTABLE)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME seep-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  install(DIRECTORY ${SEEP_PORTABLE}/licenses DESTINATION share/doc/seep)
else()
  set(CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  if(SEEP_SYSROOT)
    # dpkg-shlibdeps knows only the libraries that are installed. These are Debian 12's.
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS
        "libc6 (>= 2.36), libcpp-httplib0.11, libdw1, libelf1, libfmt9, libgcc-s1, libstdc++6 (>= 12), zlib1g")
  else()
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  endif()
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, libdebuginfod1, libjemalloc2")
endif()
include(CPack)
