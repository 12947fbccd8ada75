# A component is one folder of sources, with the files in its `platform` subfolder.
#
#   seep_component(FOLDER SHARED|GUEST|TOOL [OBJECT] [USES FOLDER...] [LIBRARIES TARGET...])
#
# It makes the library seep_NAME, where NAME is the last part of the folder. A component can use
# only those that were declared before it, so there are no cycles. Guest and tool components cannot
# use each other. check_includes.cmake holds every #include to the same order.

# Guest code runs inside the profiled process, and needs nothing but libc. It is optimised in every
# build type, because the hooks rely on jumps in place of calls, and on small frames.
function(seep_guest_code target)
  set(tls_model initial-exec)
  if(SEEP_DYNAMIC_TLS)
    set(tls_model local-dynamic)
    target_compile_definitions(${target} PRIVATE SEEP_DYNAMIC_TLS)
  endif()
  # The outlined atomics of libgcc need a symbol that only glibc has.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-mno-outline-atomics>)
  else()
    # musl runs a thread's handlers on a misaligned stack after an asynchronous cancellation.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-mstackrealign>)
  endif()
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:
    -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables
    -ftls-model=${tls_model} -fno-plt -fno-math-errno -fno-strict-aliasing -U_FORTIFY_SOURCE
    -U_GLIBCXX_ASSERTIONS -ffunction-sections -fdata-sections>)
endfunction()

# Takes the name of a list, and removes the files that are named for another CPU.
function(seep_files_for_this_cpu list)
  set(others x86_64 aarch64)
  list(REMOVE_ITEM others ${CMAKE_SYSTEM_PROCESSOR})
  list(FILTER ${list} EXCLUDE REGEX "_${others}\\.[a-zA-Z]+$")
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

function(seep_component folder side)
  cmake_parse_arguments(PARSE_ARGV 2 component OBJECT "" "USES;LIBRARIES")
  cmake_path(GET folder FILENAME name)
  set(target seep_${name})

  set(visible ${folder})
  set(used_targets)
  foreach(used IN LISTS component_USES)
    get_property(used_side GLOBAL PROPERTY SEEP_SIDE_${used})
    if(NOT used_side)
      message(FATAL_ERROR "${folder} uses ${used}, which must be declared before it.")
    elseif(NOT used_side STREQUAL side AND NOT used_side STREQUAL SHARED)
      message(FATAL_ERROR "${folder} is ${side} code, so it cannot use ${used}, which is ${used_side} code.")
    endif()
    get_property(inherited GLOBAL PROPERTY SEEP_VISIBLE_${used})
    list(APPEND visible ${inherited})
    cmake_path(GET used FILENAME used_name)
    list(APPEND used_targets seep_${used_name})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  set_property(GLOBAL PROPERTY SEEP_SIDE_${folder} ${side})
  set_property(GLOBAL PROPERTY SEEP_VISIBLE_${folder} ${visible})

  set(patterns *.h *.cc *.S platform/*.h platform/*.cc platform/*.S)
  list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/${folder}/)
  file(GLOB files CONFIGURE_DEPENDS ${patterns})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
  add_custom_command(
    OUTPUT ${name}.checked
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${files}" "-DVISIBLE=${visible}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked
    DEPENDS ${files} ${script}
    COMMENT "Checking the includes of ${folder}"
    VERBATIM)
  add_custom_target(${target}_includes ALL DEPENDS ${name}.checked)

  if(NOT files MATCHES "\\.cc(;|$)")
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${used_targets} ${component_LIBRARIES})
  else()
    set(kind STATIC)
    if(component_OBJECT)
      set(kind OBJECT)
    endif()
    seep_files_for_this_cpu(files)
    add_library(${target} ${kind} ${files})
    target_link_libraries(${target} PUBLIC ${used_targets} ${component_LIBRARIES})
    # Compiling a file is mostly reading the libraries' headers, so the files of a component share that.
    if(NOT DEFINED CMAKE_UNITY_BUILD)
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
    if(NOT side STREQUAL TOOL)
      seep_guest_code(${target})
    endif()
  endif()
  add_dependencies(${target} ${target}_includes)
endfunction()
