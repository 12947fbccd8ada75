pkg_check_modules(libdw REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)

add_library(seep_capture STATIC
  capture/call_frame_program.cc capture/complete_walk.cc capture/dwarf_expression.cc
  capture/eh_frame.cc capture/frame_rule.cc
  capture/loader_glibc.cc capture/modules.cc capture/native_walk.cc
  capture/object_list_glibc.cc capture/stack_memory.cc)
seep_guest_code(seep_capture)
target_include_directories(seep_capture SYSTEM PRIVATE ${libdw_INCLUDE_DIRS})
target_link_libraries(seep_capture PUBLIC seep_base ${CMAKE_DL_LIBS})

add_library(seep_symbolize STATIC
  symbolize/debug_info.cc symbolize/function_starts.cc symbolize/module_symbols.cc
  symbolize/symbolize.cc)
target_link_libraries(seep_symbolize PUBLIC seep_model PRIVATE PkgConfig::libdw)
