add_executable(orders orders.cc)
target_compile_options(orders PRIVATE -g)
set_target_properties(orders PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(SEEP_FOUND_JDK)
  add_custom_command(
    OUTPUT Replies.class
    COMMAND ${SEEP_FOUND_JDK}/bin/javac -g -d . ${CMAKE_CURRENT_SOURCE_DIR}/Replies.java
    DEPENDS Replies.java)
  add_custom_target(replies ALL DEPENDS Replies.class)
  file(CREATE_LINK ${SEEP_FOUND_JDK}/bin/java ${CMAKE_CURRENT_BINARY_DIR}/java SYMBOLIC)
endif()
