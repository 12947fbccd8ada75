# The agent needs only a JDK's headers, and one build serves every JDK.
set(SEEP_JDK "" CACHE PATH "The JDK to build with; by default JAVA_HOME, or that of javac on the PATH")
set(jdk ${SEEP_JDK})
find_program(javac javac NO_CACHE)
if(NOT jdk AND EXISTS "$ENV{JAVA_HOME}/include/jvmti.h")
  set(jdk $ENV{JAVA_HOME})
elseif(NOT jdk AND javac)
  file(REAL_PATH ${javac} javac)
  cmake_path(GET javac PARENT_PATH bin)
  cmake_path(GET bin PARENT_PATH jdk)
endif()

if(NOT EXISTS "${jdk}/include/jvmti.h")
  message(WARNING "No JDK found: building without libseep_jvm.so, so stacks will have no Java "
                  "frames. Install a JDK or set JAVA_HOME, and run cmake again.")
  return()
endif()
message(STATUS "Building the JVM agent with ${jdk}")
set(SEEP_FOUND_JDK ${jdk} PARENT_SCOPE)

add_library(seep_jni_headers INTERFACE)
target_include_directories(seep_jni_headers SYSTEM INTERFACE ${jdk}/include ${jdk}/include/linux)

set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

# A walk calls across files for every frame.
include(CheckIPOSupported)
check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION LANGUAGES C CXX)

seep_component(jvm/vm GUEST OBJECT USES interpose/agent_api LIBRARIES seep_jni_headers)
seep_component(jvm/stacks GUEST OBJECT USES jvm/vm)
seep_component(jvm/java_pools GUEST OBJECT USES jvm/stacks)
seep_component(jvm/agent GUEST OBJECT USES jvm/java_pools)

# The Java code that instruments Netty is linked in with ASM, so that the agent stays one file.
find_file(asm_jar asm.jar PATHS /usr/share/java PATH_SUFFIXES objectweb-asm NO_CMAKE_FIND_ROOT_PATH)
find_file(asm_commons_jar asm-commons.jar PATHS /usr/share/java PATH_SUFFIXES objectweb-asm
          NO_CMAKE_FIND_ROOT_PATH)
if(NOT asm_jar OR NOT asm_commons_jar)
  message(WARNING "ASM was not found, so seep will not see into Netty's pools. Install "
                  "libasm-java, and run cmake again.")
endif()
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/JarLoader.class ${CMAKE_CURRENT_BINARY_DIR}/seep.jar)
file(GLOB_RECURSE java_sources CONFIGURE_DEPENDS java_pools/java/*.java)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DJDK=${jdk} -DASM=${asm_jar} -DASM_COMMONS=${asm_commons_jar}
          "-DSOURCES=${java_sources}" -P ${CMAKE_CURRENT_SOURCE_DIR}/java_pools/java/bundle.cmake
  DEPENDS ${java_sources} java_pools/java/bundle.cmake
  VERBATIM)
set_source_files_properties(java_pools/java_code.S PROPERTIES
  OBJECT_DEPENDS "${embedded}" COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})

set(release --release 8)
if(EXISTS ${jdk}/jre)
  set(release)
endif()
add_custom_command(
  OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/seep/Helper.class
  COMMAND ${jdk}/bin/javac ${release} -nowarn -d . ${CMAKE_CURRENT_SOURCE_DIR}/agent/java/seep/Helper.java
  DEPENDS agent/java/seep/Helper.java
  VERBATIM)
set_source_files_properties(agent/helper_class.S PROPERTIES
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/seep/Helper.class
  COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})

add_library(seep_jvm SHARED)
target_link_libraries(seep_jvm PRIVATE seep_agent seep_java_pools seep_stacks seep_vm)
seep_guest_library(seep_jvm)
# What the shared code exports is about the state of libseep.so.
target_link_options(seep_jvm PRIVATE LINKER:--exclude-libs,libseep_base.a)
install(TARGETS seep_jvm LIBRARY DESTINATION lib)
