find_package(CLI11 REQUIRED)
find_package(fmt 8.1 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(ZLIB REQUIRED)
# conda-forge has these two as headers, and Debian as libraries.
add_library(seep_http INTERFACE)
set(fmt fmt::fmt-header-only)
if(NOT SEEP_PORTABLE)
  pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
  target_link_libraries(seep_http INTERFACE PkgConfig::httplib)
  set(fmt fmt::fmt)
endif()
find_path(protozero_include protozero/pbf_message.hpp REQUIRED)
find_path(iberty_include libiberty/demangle.h REQUIRED)
find_library(iberty libiberty.a REQUIRED)

# Compiling a file is mostly reading the libraries' headers, so files share that.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
endif()

add_library(seep_model STATIC
  model/demangle.cc
  model/frames.cc model/profile.cc model/short_name.cc model/suppression.cc model/units.cc)
# libiberty's header defines macros with common names.
set_source_files_properties(model/demangle.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(seep_model SYSTEM PRIVATE ${iberty_include})
target_link_libraries(seep_model PUBLIC ${fmt} tsl::robin_map PRIVATE ${iberty})

add_library(seep_symbolize STATIC
  symbolize/debug_info.cc symbolize/function_starts.cc symbolize/module_symbols.cc
  symbolize/symbolize.cc)
target_link_libraries(seep_symbolize PUBLIC seep_model PRIVATE PkgConfig::libdw)

file(GLOB inject_sources process/inject/*.cc process/inject/*.S)
add_library(seep_inject STATIC ${inject_sources})
target_link_libraries(seep_inject PUBLIC seep_model PRIVATE seep_platform PkgConfig::libdw)
add_library(seep_jvm_attach STATIC process/hotspot/hotspot_attach.cc)
target_link_libraries(seep_jvm_attach PUBLIC seep_inject)
set_target_properties(seep_symbolize seep_inject PROPERTIES UNITY_BUILD OFF)

add_library(seep_read STATIC
  read/ages_reader.cc read/any_file.cc read/census_reader.cc read/change_log.cc
  read/chunk_file.cc read/code_map.cc read/collapsed_reader.cc read/cpu_profile_reader.cc
  read/dump_series.cc read/heap_dump.cc read/import_builder.cc read/input_file.cc read/limits.cc read/perf_map.cc
  read/pprof_reader.cc read/recording_annex.cc read/recording_reader.cc read/snapshot_encoder.cc
  read/suppressions_reader.cc)
target_include_directories(seep_read SYSTEM PUBLIC ${protozero_include})
target_link_libraries(seep_read PUBLIC seep_model PRIVATE ZLIB::ZLIB)

add_library(seep_analyze STATIC
  analyze/balance.cc analyze/compare.cc analyze/curve.cc analyze/excerpt.cc analyze/fleet.cc
  analyze/history.cc analyze/imports.cc analyze/moment.cc analyze/references.cc analyze/roles.cc
  analyze/selection.cc analyze/sites.cc analyze/study.cc analyze/subject.cc analyze/views.cc
  analyze/wrappers.cc
  verdict/assessment.cc verdict/caveats.cc verdict/findings.cc verdict/floor.cc verdict/growth.cc
  verdict/headroom.cc verdict/java_heap.cc verdict/judge.cc verdict/loss.cc verdict/jvm_causes.cc verdict/mappings.cc verdict/parts.cc
  verdict/remedies.cc verdict/replacements.cc verdict/site_search.cc verdict/site_verdict.cc
  verdict/survival.cc)
target_link_libraries(seep_analyze PUBLIC seep_model)

set(modules
  data.js format.js dom.js tracks.js state.js weights.js tree.js findings.js flame.js layers.js
  timeline.js selection.js table.js controls.js main.js)
list(TRANSFORM modules PREPEND page/ OUTPUT_VARIABLE module_paths)
add_custom_command(
  OUTPUT page_assets.cc
  COMMAND ${CMAKE_COMMAND} "-DMODULES=${modules}" -DOUTPUT=page_assets.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/page/bundle.cmake
  DEPENDS page/bundle.cmake page/page.html page/page.css ${module_paths}
  VERBATIM)
add_library(seep_page STATIC page_assets.cc)

add_library(seep_write STATIC
  write/call_graph.cc write/chart.cc write/collapsed.cc write/difference_text.cc
  write/difference_wording.cc write/event_text.cc write/evidence_wording.cc
  write/finding_wording.cc write/flame_graph.cc
  write/function_sizes.cc write/headline.cc write/html.cc write/json.cc write/ledger_wording.cc
  write/metrics.cc write/page_tracks.cc write/pprof.cc write/reference_wording.cc write/screen.cc write/table.cc
  write/text.cc write/time_summary.cc write/wording.cc)
target_include_directories(seep_write SYSTEM PRIVATE ${protozero_include})
target_link_libraries(seep_write
  PUBLIC seep_model PRIVATE seep_page nlohmann_json::nlohmann_json ZLIB::ZLIB)

add_executable(seep
  cli/activity.cc cli/allocator.cc cli/attach_command.cc cli/child_process.cc cli/diff_command.cc
  cli/entry.cc cli/executable.cc cli/family.cc cli/formats.cc cli/graphviz.cc cli/inputs.cc
  cli/launch.cc cli/leak_gate.cc cli/list_command.cc cli/live_process.cc cli/mirror.cc
  cli/offers.cc cli/output.cc
  cli/references.cc cli/report_command.cc cli/run_command.cc cli/serve_command.cc cli/shelf.cc
  cli/snapshot_command.cc cli/source.cc cli/terminal.cc cli/top_command.cc
  # Those that include CLI11 come last, to fall into one batch.
  cli/completions.cc cli/main.cc cli/man_page.cc cli/option_groups.cc cli/options.cc
  cli/suggestion.cc)
set_target_properties(seep PROPERTIES UNITY_BUILD_BATCH_SIZE 26)
target_link_libraries(seep PRIVATE
  seep_analyze seep_inject seep_jvm_attach seep_read seep_symbolize seep_write CLI11::CLI11
  seep_http PkgConfig::libdw Threads::Threads ${CMAKE_DL_LIBS})
if(NOT SEEP_SANITIZE)
  add_dependencies(seep seep_runtime)
endif()
install(TARGETS seep RUNTIME DESTINATION bin)

if(NOT SEEP_SANITIZE)
  add_subdirectory(package)
endif()
