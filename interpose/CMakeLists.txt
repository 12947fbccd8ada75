# libseep.so, the guest. Each component may use only those that it names, and what those use.
function(seep_guest_library target)
  seep_guest_code(${target})
  set(exports ${PROJECT_SOURCE_DIR}/interpose/library/exports.map)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C LINK_DEPENDS ${exports})
  target_link_options(${target} PRIVATE
    LINKER:--as-needed,--gc-sections,-Bsymbolic,--build-id,-z,now,-z,nodelete
    LINKER:-z,separate-code,--version-script=${exports})
  if(SEEP_DYNAMIC_TLS)
    # It would otherwise name glibc's loader as a library that it needs.
    target_link_options(${target} PRIVATE -nodefaultlibs LINKER:--undefined=__clear_cache)
    target_link_libraries(${target} PRIVATE gcc)
  else()
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  endif()
endfunction()

# Keeps CMake from adding the C++ runtime to a guest library's link, where it would hide a use of it.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

seep_component(interpose/format SHARED)
seep_component(interpose/platform SHARED USES interpose/format)

seep_component(interpose/base GUEST USES interpose/format interpose/platform)
seep_component(unwinder GUEST USES interpose/base LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(seep_unwinder SYSTEM PRIVATE ${libdw_INCLUDE_DIRS})
seep_component(interpose/agent_api GUEST USES unwinder)
seep_component(interpose/decoder_api GUEST)
seep_component(interpose/detour GUEST USES unwinder interpose/decoder_api)
seep_component(interpose/collect GUEST USES interpose/agent_api)
seep_component(interpose/writer GUEST USES interpose/collect)

seep_component(interpose/sources GUEST USES interpose/writer)
set(sources heap mappings threads java census wall locks counters)
list(TRANSFORM sources PREPEND interpose/sources/)
foreach(source IN LISTS sources)
  seep_component(${source} GUEST USES interpose/sources)
endforeach()
seep_component(interpose/sources/pools GUEST USES interpose/sources/heap)
seep_component(interpose/sources/cpu GUEST USES interpose/sources/wall)
seep_component(interpose/sources/memory_files GUEST USES interpose/sources/census)
seep_component(interpose/sources/references GUEST USES interpose/sources/census)

seep_component(interpose/session GUEST USES ${sources} interpose/sources/cpu interpose/sources/pools
               interpose/sources/memory_files interpose/sources/references)

# Nothing in the library refers to what these export, so they are linked whole.
seep_component(interpose/include GUEST)
seep_component(interpose/allocators GUEST USES interpose/session interpose/detour)
seep_component(interpose/pool_hooks GUEST USES interpose/allocators interpose/include)
seep_component(interpose/hooks GUEST OBJECT USES interpose/pool_hooks)
# These define functions of libc, which must not be inlined into their neighbours' calls of those.
set(definers allocator file mapping process thread wait)
list(TRANSFORM definers REPLACE .+ hooks/\\0_hooks.cc)
set_source_files_properties(${definers} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
seep_component(interpose/gperftools GUEST OBJECT USES interpose/session)
seep_component(interpose/library GUEST OBJECT USES interpose/hooks interpose/gperftools interpose/include)

add_library(seep_runtime SHARED)
target_link_libraries(seep_runtime PRIVATE seep_library seep_hooks seep_gperftools)
seep_guest_library(seep_runtime)
set_target_properties(seep_runtime PROPERTIES OUTPUT_NAME seep EXPORT_NAME seep)
target_include_directories(seep_runtime INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# Capstone is linked in, so that the library can be copied into any container. Unlike the others, it
# is unloaded after use. AArch64's instructions are simple enough to do without.
seep_component(interpose/decoder GUEST OBJECT USES interpose/decoder_api interpose/platform)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_library(capstone_archive libcapstone.a REQUIRED)
  find_path(capstone_headers capstone/capstone.h REQUIRED)
  target_link_libraries(seep_decoder PUBLIC ${capstone_archive})
  target_include_directories(seep_decoder SYSTEM PRIVATE ${capstone_headers})
endif()
add_library(seep_decoder_library MODULE)
target_link_libraries(seep_decoder_library PRIVATE seep_decoder)
set_target_properties(seep_decoder_library PROPERTIES OUTPUT_NAME seep_decoder LINKER_LANGUAGE C)
target_link_options(seep_decoder_library PRIVATE
  LINKER:--no-undefined,--as-needed,--gc-sections,--exclude-libs,ALL,--build-id,-z,now,--strip-all
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
add_dependencies(seep_runtime seep_decoder_library)

install(TARGETS seep_decoder_library LIBRARY DESTINATION lib)
install(TARGETS seep_runtime EXPORT seep LIBRARY DESTINATION lib)
install(FILES include/seep.h DESTINATION include)
