cmake_minimum_required(VERSION 3.21)
project(seep VERSION 0.1.0 LANGUAGES C CXX ASM)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "seep runs only on Linux, on x86-64 or AArch64.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

option(BUILD_TESTING "Build the tests and benchmarks" ON)
option(SEEP_GUEST_ONLY "Build only the libraries that run inside a process" OFF)

set(SEEP_SANITIZE "" CACHE STRING "Sanitizers for the tool and the unit tests, as -fsanitize takes them")
if(SEEP_SANITIZE)
  add_compile_options(-fsanitize=${SEEP_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SEEP_SANITIZE})
endif()

# The build tree has the shape of an installed one, since each part finds the others by that.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(SEEP_LIBRARY_FOLDER)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${SEEP_LIBRARY_FOLDER})
endif()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_compile_definitions(SEEP_VERSION="${PROJECT_VERSION}")

if(SEEP_PORTABLE)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)

include(.cmake/components.cmake)

add_subdirectory(interpose)
add_subdirectory(jvm)
if(SEEP_GUEST_ONLY)
  return()
endif()
include(.cmake/musl_guest.cmake)
add_subdirectory(report)
add_subdirectory(examples)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
