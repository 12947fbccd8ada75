# The guest's libraries once more, in lib/musl. musl refuses to load a library with static
# thread-local storage into a running process, so these reach theirs through the loader. That is
# safe inside malloc there, since musl allocates it for all threads as it loads the library.
include(ExternalProject)

set(inherited)
foreach(variable CMAKE_TOOLCHAIN_FILE CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER
                 CMAKE_CXX_FLAGS CMAKE_BUILD_TYPE SEEP_PORTABLE SEEP_SYSROOT)
  if(${variable})
    list(APPEND inherited "-D${variable}=${${variable}}")
  endif()
endforeach()
ExternalProject_Add(seep_musl_guest
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  PREFIX musl
  CMAKE_ARGS ${inherited} -DSEEP_GUEST_ONLY=ON -DSEEP_DYNAMIC_TLS=ON -DSEEP_JDK=${SEEP_FOUND_JDK}
             -DSEEP_LIBRARY_FOLDER=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/musl
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/musl DESTINATION lib)
