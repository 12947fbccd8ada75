function(seep_guest_library target)
  seep_guest_code(${target})
  set(exports ${PROJECT_SOURCE_DIR}/interpose/runtime/exports.map)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C LINK_DEPENDS ${exports})
  target_link_options(${target} PRIVATE
    LINKER:--no-undefined,--as-needed,--gc-sections,-Bsymbolic,--build-id,-z,now,-z,nodelete
    LINKER:-z,separate-code,--version-script=${exports})
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

# Keeps CMake from adding the C++ runtime to a guest library's link, where it would hide a use of it.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

seep_component(interpose/format SHARED)
seep_component(interpose/platform SHARED)

add_library(seep_base STATIC
  base/arena.cc base/auxiliary_glibc.cc base/dynamic_section.cc base/fork_gate.cc
  base/hash_index.cc base/held_file.cc base/lock.cc base/sandbox.cc base/system.cc)
seep_guest_code(seep_base)
target_link_libraries(seep_base PUBLIC seep_platform)

add_library(seep_core STATIC
  core/age_table.cc core/books.cc core/java_recorder.cc core/live_blocks.cc core/mapped_ranges.cc
  core/mapping_recorder.cc core/range_tree.cc
  core/recorder.cc core/sample_stack.cc core/stack_table.cc core/tally.cc core/texts.cc
  core/thread_names.cc core/thread_recorder.cc)
seep_guest_code(seep_core)
target_link_libraries(seep_core PUBLIC seep_base seep_capture)

add_library(seep_cpu STATIC
  cpu/call_on_stack_x86_64.S cpu/cpu_recorder.cc cpu/cpu_sampling.cc cpu/signal_glibc.cc
  cpu/thread_timers.cc)
seep_guest_code(seep_cpu)
target_link_libraries(seep_cpu PUBLIC seep_core)

add_library(seep_hooks OBJECT
  hooks/entry_points.cc hooks/exports.cc hooks/forwarding.cc hooks/import_patching.cc
  hooks/mapping_hooks.cc hooks/substitutes.cc hooks/thread_hooks.cc)
seep_guest_code(seep_hooks)
target_link_libraries(seep_hooks PUBLIC seep_core seep_cpu)

add_library(seep_census STATIC
  ledger/allocator_statistics.cc ledger/area_reader.cc ledger/census.cc ledger/heap_survey.cc
  ledger/memory_limit.cc ledger/ownership.cc ledger/page_map.cc ledger/proc_files.cc
  ledger/signatures_glibc.cc ledger/usage_table.cc)
seep_guest_code(seep_census)
target_link_libraries(seep_census PUBLIC seep_core)

add_library(seep_references STATIC references/block_graph.cc references/scan.cc)
seep_guest_code(seep_references)
target_link_libraries(seep_references PUBLIC seep_census)

add_library(seep_runtime SHARED
  gperftools/addresses.cc gperftools/api.cc gperftools/cpu_profile.cc gperftools/heap_profile.cc
  gperftools/heap_text.cc gperftools/profile_files.cc gperftools/profilers.cc
  gperftools/real_library.cc gperftools/variables.cc
  runtime/agent_host.cc runtime/census_encoder.cc runtime/chunk_buffer.cc
  runtime/compaction.cc runtime/control.cc
  runtime/coverage.cc runtime/forced_collections.cc
  runtime/housekeeper.cc runtime/identity.cc runtime/jump_hooks_x86_64.S
  runtime/ledger.cc runtime/life_cycle.cc runtime/loader_hooks.cc runtime/marks.cc
  runtime/process_hooks.cc runtime/public_api.cc runtime/recording_file.cc runtime/rounds.cc
  runtime/record_scanner.cc runtime/saved_symbols.cc runtime/session.cc runtime/size_cap.cc
  runtime/return_from_main_glibc.cc runtime/scan_encoder.cc runtime/snapshots.cc
  runtime/timeline.cc runtime/timeline_encoder.cc)
seep_guest_library(seep_runtime)
set_target_properties(seep_runtime PROPERTIES OUTPUT_NAME seep EXPORT_NAME seep)
target_include_directories(seep_runtime INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(seep_runtime PRIVATE seep_hooks seep_references)

install(TARGETS seep_runtime EXPORT seep LIBRARY DESTINATION lib)
install(FILES include/seep.h DESTINATION include)
