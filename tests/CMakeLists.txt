# The portable build has only programs, for tests/package/old_glibc. They link as a user's would.
if(SEEP_PORTABLE)
  # Ahead of the environment's newer C++ runtime, which needs glibc 2.17.
  set(CMAKE_EXE_LINKER_FLAGS -L${SEEP_PORTABLE}/x86_64-conda-linux-gnu/lib)
  set(CMAKE_MODULE_LINKER_FLAGS ${CMAKE_EXE_LINKER_FLAGS})
  set(CMAKE_SKIP_BUILD_RPATH ON)
  set(jdk_under_test ${SEEP_FOUND_JDK})
  set(CMAKE_FIND_LIBRARY_SUFFIXES .so)
  add_subdirectory(programs EXCLUDE_FROM_ALL)
  return()
endif()

find_package(GTest REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

foreach(allocator jemalloc tcmalloc_minimal mimalloc)
  find_library(${allocator}_library ${allocator} NO_CACHE)
  if(${allocator}_library)
    set(${allocator} ${${allocator}_library})
  endif()
endforeach()
set(jdk_under_test ${SEEP_FOUND_JDK})
if(SEEP_SYSROOT)
  # The tests run with that folder as their root.
  file(GLOB jdk_under_test RELATIVE ${SEEP_SYSROOT} ${SEEP_SYSROOT}/usr/lib/jvm/java-*-openjdk-*)
  string(PREPEND jdk_under_test /)
endif()
configure_file(support/paths.h.in support/paths.h @ONLY)

add_subdirectory(programs)

add_library(test_support STATIC
  jvm/jdks.cc support/process.cc support/profiling.cc support/synthetic_profile.cc)
target_include_directories(test_support PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(test_support PUBLIC seep_recording GTest::gmock nlohmann_json::nlohmann_json)
target_compile_options(test_support PRIVATE -O1)
set_target_properties(test_support PROPERTIES UNITY_BUILD ON)

# The label is what tests/run and .ci/run select by.
function(seep_tests label)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "SOURCES;LIBRARIES")
  add_executable(${label}_tests ${suite_SOURCES})
  target_link_libraries(${label}_tests test_support GTest::gmock_main ${suite_LIBRARIES})
  # Most suites spend their time in other processes, so optimising them would only slow the build.
  target_compile_options(${label}_tests PRIVATE $<IF:$<STREQUAL:${label},unit>,-O1,-O0>)
  # Compiling and linting a test file is mostly reading the libraries' headers, so files share that.
  set_target_properties(${label}_tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  gtest_discover_tests(${label}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES LABELS ${label} TIMEOUT 600)
endfunction()

seep_tests(unit
  SOURCES unit/recording_test.cc unit/text_test.cc unit/trend_test.cc
          unit/ages_test.cc unit/buffers_test.cc unit/replacing_test.cc unit/verdict_test.cc
  LIBRARIES seep_analyze seep_compare seep_recording seep_wording)
seep_tests(core
  SOURCES unit/age_table_test.cc unit/sampling_test.cc unit/tables_test.cc unit/session_test.cc
  LIBRARIES seep_session)
seep_tests(guest
  SOURCES unit/detour_test.cc unit/epilogue_test.cc unit/ledger_test.cc unit/unwinder_test.cc
  LIBRARIES seep_census seep_decoder seep_detour unwind)
seep_tests(ranges SOURCES unit/function_names_test.cc unit/ranges_test.cc LIBRARIES seep_hooks)
seep_tests(scenario
  SOURCES scenario/allocators_test.cc scenario/attach_test.cc scenario/command_line_test.cc
          scenario/cpu_test.cc scenario/function_hooks_test.cc scenario/gperftools_test.cc
          scenario/inspect_test.cc scenario/leaks_test.cc scenario/references_test.cc scenario/snapshots_test.cc
          scenario/ledger_test.cc scenario/mappings_test.cc scenario/memory_files_test.cc
          scenario/musl_test.cc scenario/pools_test.cc scenario/traffic_test.cc scenario/waits_test.cc
  LIBRARIES seep_inspect)
seep_tests(report
  SOURCES scenario/exports_test.cc scenario/fleet_test.cc scenario/gate_test.cc
          scenario/imports_test.cc scenario/secrets_test.cc scenario/services_test.cc
          scenario/messages_test.cc scenario/source_test.cc scenario/terminal_test.cc scenario/tree_test.cc
  LIBRARIES seep_http seep_load util)
seep_tests(hazard
  SOURCES hazard/attach_test.cc hazard/bounds_test.cc hazard/entanglements_test.cc
          hazard/evidence_test.cc hazard/life_cycle_test.cc hazard/names_test.cc
          hazard/odd_places_test.cc hazard/out_of_sight_test.cc hazard/retention_test.cc
          hazard/unnoticed_test.cc
  LIBRARIES seep_recording seep_target)
seep_tests(jvm
  SOURCES jvm/attach_test.cc jvm/events_test.cc jvm/leaks_test.cc jvm/regions_test.cc
          jvm/inspect_test.cc jvm/references_test.cc jvm/jfr_test.cc jvm/waits_test.cc
          jvm/stacks_test.cc hazard/jvm_stress_test.cc hazard/jvm_test.cc jvm/collections_test.cc
  LIBRARIES seep_hotspot seep_recording)
seep_tests(interop
  SOURCES interop/java_libraries_test.cc interop/monitoring_test.cc interop/netty_test.cc
          interop/core_files_test.cc interop/deploying_test.cc interop/profilers_test.cc
          interop/programs_test.cc interop/servers_test.cc hazard/real_programs_test.cc
          platforms/emulated_test.cc
  LIBRARIES seep_http ${CMAKE_DL_LIBS})

seep_tests(package SOURCES package/install_test.cc package/portable_test.cc package/shell_test.cc)

add_executable(fuzz_readers EXCLUDE_FROM_ALL fuzz/readers.cc)
target_link_libraries(fuzz_readers seep_compare seep_inspect seep_load seep_write)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)

# make builds the goals that it is given one after another, and the parts of one goal side by side.
add_custom_target(sanitized)
add_dependencies(sanitized seep unit_tests report_tests fuzz_readers)

add_custom_target(benchmarks)
foreach(benchmark overhead fleet_cost java_stack_cost ledger_cost netty_cost report_speed)
  add_executable(${benchmark} EXCLUDE_FROM_ALL bench/${benchmark}.cc)
  add_dependencies(benchmarks ${benchmark})
  target_link_libraries(${benchmark} test_support seep_http)
  set_target_properties(${benchmark} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
