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
add_library(seep_jvm SHARED
  agent/agent.cc agent/code_cache.cc agent/collecting_thread.cc agent/collection_counts.cc
  agent/fallback_walker.cc agent/frame_walker.cc
  agent/interrupted_walker_x86_64.cc agent/java_events.cc agent/java_thread.cc
  agent/method_metadata.cc agent/method_names.cc agent/method_table.cc agent/perf_counters.cc
  agent/vm_events.cc agent/vm_flags.cc agent/vm_layout.cc agent/vm_regions.cc agent/vm_structs.cc)
seep_guest_library(seep_jvm)
# A walk calls across these files for every frame.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C CXX)
set_target_properties(seep_jvm PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${has_lto})
target_link_libraries(seep_jvm PRIVATE seep_base seep_jni_headers)
install(TARGETS seep_jvm LIBRARY DESTINATION lib)
