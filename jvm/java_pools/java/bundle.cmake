# Makes JarLoader.class and seep.jar in the current folder, from SOURCES and the jars ASM and
# ASM_COMMONS. The classes are for Java 8, so that one build serves every JDK.
cmake_minimum_required(VERSION 3.21)

if(NOT ASM OR NOT ASM_COMMONS)
  file(WRITE JarLoader.class "")
  file(WRITE seep.jar "")
  return()
endif()

file(REMOVE_RECURSE classes)
file(ARCHIVE_EXTRACT INPUT ${ASM} DESTINATION classes PATTERNS org/*)
file(ARCHIVE_EXTRACT INPUT ${ASM_COMMONS} DESTINATION classes PATTERNS *Remapper*.class)
set(release --release 8)
if(EXISTS ${JDK}/jre)
  set(release)
endif()
execute_process(
  COMMAND ${JDK}/bin/javac ${release} -Xlint:all,-options -cp classes -d classes ${SOURCES}
  COMMAND_ERROR_IS_FATAL ANY)
file(RENAME classes/seep/JarLoader.class JarLoader.class)
execute_process(
  COMMAND ${CMAKE_COMMAND} -E tar cf ../seep.jar --format=zip --mtime=2000-01-01 org seep
  WORKING_DIRECTORY classes COMMAND_ERROR_IS_FATAL ANY)
