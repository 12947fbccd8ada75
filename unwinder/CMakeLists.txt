add_library(seep_capture STATIC
  capture/call_frame_program.cc capture/complete_walk.cc capture/dwarf_expression.cc
  capture/eh_frame.cc capture/frame_rule.cc
  capture/loader_glibc.cc capture/modules.cc capture/native_walk.cc
  capture/object_list_glibc.cc capture/stack_memory.cc)
seep_guest_code(seep_capture)
target_include_directories(seep_capture SYSTEM PRIVATE ${libdw_INCLUDE_DIRS})
target_link_libraries(seep_capture PUBLIC seep_base ${CMAKE_DL_LIBS})
