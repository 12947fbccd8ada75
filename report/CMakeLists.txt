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
add_library(seep_protozero INTERFACE)
target_include_directories(seep_protozero SYSTEM INTERFACE ${protozero_include})

# The data that the stages pass on, and the tool's own process.
seep_component(report/model TOOL USES interpose/format LIBRARIES ${fmt} tsl::robin_map ${iberty})
target_include_directories(seep_model SYSTEM PRIVATE ${iberty_include})
# libiberty's header defines macros with common names.
set_source_files_properties(model/demangle.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
seep_component(report/os TOOL USES report/model)
seep_component(report/console TOOL USES report/os LIBRARIES Threads::Threads)

# From files to a profile with names, and back.
seep_component(report/read TOOL USES report/model LIBRARIES seep_protozero ZLIB::ZLIB)
seep_component(report/read/recording TOOL USES report/read)
seep_component(report/read/import TOOL USES report/read)
seep_component(report/read/jfr TOOL USES report/read/import)
seep_component(report/save TOOL USES report/os report/read/recording)
seep_component(report/symbolize TOOL USES interpose/platform report/model report/os
               LIBRARIES PkgConfig::libdw ZLIB::ZLIB)

# From a profile to a report.
seep_component(report/attribute TOOL USES report/model)
seep_component(report/timeline TOOL USES report/attribute)
seep_component(report/sites TOOL USES report/timeline)
seep_component(report/ledger TOOL USES report/timeline)
seep_component(report/verdict TOOL USES report/ledger report/sites)
seep_component(report/compare TOOL USES report/ledger report/sites)
seep_component(report/analyze TOOL USES report/verdict)

# From a report to each output. The page's script is joined into one C++ string.
seep_component(report/page TOOL)
set(modules
  data.js format.js dom.js tracks.js state.js navigation.js weights.js tree.js zoom.js layers.js
  evidence.js findings.js overview.js flame.js timeline.js selection.js table.js controls.js keys.js
  main.js)
list(TRANSFORM modules PREPEND page/ OUTPUT_VARIABLE module_paths)
add_custom_command(
  OUTPUT page_assets.cc
  COMMAND ${CMAKE_COMMAND} "-DMODULES=${modules}" -DOUTPUT=page_assets.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/page/bundle.cmake
  DEPENDS page/bundle.cmake page/page.html page/page.css ${module_paths}
  VERBATIM)
add_library(seep_page_assets STATIC page_assets.cc)
seep_component(report/write/wording TOOL USES report/model)
seep_component(report/write/text TOOL USES report/write/wording)
seep_component(report/write/json TOOL USES report/write/wording
               LIBRARIES nlohmann_json::nlohmann_json)
seep_component(report/write/html TOOL USES report/page report/write/wording
               LIBRARIES seep_page_assets seep_protozero nlohmann_json::nlohmann_json)
seep_component(report/write/chart TOOL USES report/os report/read report/write/wording)
seep_component(report/write/monitoring TOOL USES report/write/wording
               LIBRARIES seep_protozero ZLIB::ZLIB)
seep_component(report/write/jfr_file TOOL USES report/model)
seep_component(report/write TOOL USES report/write/jfr_file report/write/chart report/write/html report/write/json
                                      report/write/monitoring report/write/text)

# Other processes.
seep_component(report/process/target TOOL USES interpose/platform report/os)
seep_component(report/process/inject TOOL USES report/process/target LIBRARIES PkgConfig::libdw)
seep_component(report/process/hotspot TOOL USES report/process/target)
seep_component(report/process/attach TOOL
               USES report/console report/process/hotspot report/process/inject report/save
                    report/symbolize)
seep_component(report/process/outside TOOL USES report/process/target report/read/import
               LIBRARIES PkgConfig::libdw Threads::Threads)
seep_component(report/process/launch TOOL USES report/save
               LIBRARIES PkgConfig::libdw ${CMAKE_DL_LIBS})

# From the memory of a process or a core file to an inspection.
seep_component(report/inspect/image TOOL USES report/process/target report/symbolize)
seep_component(report/inspect/paths TOOL USES report/model)
seep_component(report/inspect/walk TOOL USES report/inspect/image)
seep_component(report/inspect/java_heap TOOL USES report/inspect/image report/inspect/paths)
seep_component(report/inspect TOOL USES report/inspect/java_heap report/inspect/walk)

# The program.
seep_component(report/load TOOL USES report/analyze report/console report/read/jfr
                                     report/read/recording report/symbolize)
seep_component(report/serve TOOL USES interpose/platform report/load report/write
               LIBRARIES seep_http)
seep_component(report/commands TOOL USES report/compare report/inspect report/process/attach
                                         report/process/launch report/process/outside report/serve)
seep_component(report/cli TOOL OBJECT USES report/commands LIBRARIES CLI11::CLI11)

# A report spends next to no time in these, so full optimisation would only slow the build.
foreach(name IN ITEMS attach cli commands console hotspot launch load os outside serve target text wording)
  target_compile_options(seep_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

add_executable(seep)
target_link_libraries(seep PRIVATE seep_cli)
if(NOT SEEP_SANITIZE)
  add_dependencies(seep seep_runtime)
endif()
if(NOT SEEP_PORTABLE)
  install(TARGETS seep RUNTIME DESTINATION bin)
else()
  add_executable(seep_static package/static_start.cc)
  target_link_libraries(seep_static PRIVATE seep_cli)
  # Before glibc 2.34, the C++ runtime refers to the thread functions only weakly.
  target_link_options(seep_static PRIVATE -static -s LINKER:--whole-archive,-lpthread,--no-whole-archive
    LINKER:--undefined=clock_gettime,--undefined=dlsym,--undefined=dlclose,--wrap=dlopen
    LINKER:--wrap=time,--wrap=gettimeofday,--wrap=__gettimeofday,--defsym=__wrap___gettimeofday=__wrap_gettimeofday)
  install(PROGRAMS $<TARGET_FILE:seep_static> DESTINATION bin RENAME seep)
  # AArch64's would need the glibc of the machine that built it.
  if(NOT CMAKE_CROSSCOMPILING)
    install(TARGETS seep RUNTIME DESTINATION libexec)
  endif()
endif()

if(NOT SEEP_SANITIZE)
  add_subdirectory(package)
endif()
