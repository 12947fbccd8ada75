# The programs that the tests profile: optimised and without frame pointers, as in production.
set(folder ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${folder})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${folder})
add_compile_options(-O2 -g -fomit-frame-pointer)
set_source_files_properties(replaced_new.cc PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-sized-deallocation>)
# As on Fedora, Ubuntu and Debian 13, return addresses are signed and functions have landing pads.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_compile_options(-mbranch-protection=standard)
endif()
add_link_options(LINKER:--build-id)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

# These come before any C++ library is linked in.
add_executable(c_host c_host.c)
add_executable(processes ../bench/workloads/processes.c)
add_executable(waits waits.cc)
add_executable(waits_with_frame_pointers waits.cc)
target_compile_options(waits_with_frame_pointers PRIVATE -fno-omit-frame-pointer)
add_executable(waits_static waits.cc)
target_link_options(waits_static PRIVATE -static)

# A program that calls RunMode() or Serve() drives the clock of its own recording.
add_library(manual_clock_code STATIC manual_clock.cc)
set_target_properties(manual_clock_code PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_options(manual_clock_code INTERFACE LINKER:--export-dynamic-symbol=seep_manual_clock)
link_libraries(manual_clock_code)

add_executable(plain_c plain_c.c)
target_compile_options(plain_c PRIVATE -D_GNU_SOURCE -fno-builtin)
find_path(musl_libraries Scrt1.o PATHS /usr/lib PATH_SUFFIXES ${CMAKE_SYSTEM_PROCESSOR}-linux-musl
          NO_DEFAULT_PATH NO_CACHE)
if(musl_libraries AND musl_libraries MATCHES musl)
  string(REPLACE /usr/lib/ /usr/include/ musl_headers ${musl_libraries})
  foreach(name plain_c_on_musl plain_c_on_musl_without_index plain_c_on_musl_with_stub)
    add_executable(${name} plain_c.c)
    target_compile_options(${name} PRIVATE -D_GNU_SOURCE -fno-builtin -nostdinc -isystem ${musl_headers})
    target_link_options(${name} PRIVATE -nostdlib LINKER:--export-dynamic-symbol=seep_manual_clock
                        LINKER:--dynamic-linker=/lib/ld-musl-${CMAKE_SYSTEM_PROCESSOR}.so.1)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C SKIP_BUILD_RPATH ON
      LINK_LIBRARIES "manual_clock_code;${musl_libraries}/Scrt1.o;${musl_libraries}/libc.so;gcc")
  endforeach()
  target_link_options(plain_c_on_musl_without_index PRIVATE LINKER:--no-eh-frame-hdr)
  target_compile_definitions(plain_c_on_musl_with_stub PRIVATE WITH_STUB)
  target_link_options(plain_c_on_musl_with_stub PRIVATE LINKER:--export-dynamic-symbol=_dl_find_object)
endif()

add_library(leaks_code OBJECT leaks.cc)
add_executable(leaks $<TARGET_OBJECTS:leaks_code>)
add_executable(leaks_own_allocator $<TARGET_OBJECTS:leaks_code> own_allocator.c)
add_executable(leaks_forwarding_malloc $<TARGET_OBJECTS:leaks_code> own_allocator.c)
target_compile_definitions(leaks_forwarding_malloc PRIVATE FORWARD _GNU_SOURCE)
add_executable(leaks_asan $<TARGET_OBJECTS:leaks_code>)
target_link_options(leaks_asan PRIVATE -fsanitize=address)
add_executable(leaks_not_pie $<TARGET_OBJECTS:leaks_code>)
target_link_options(leaks_not_pie PRIVATE -no-pie LINKER:-z,now,-z,relro)

add_library(entry_points_code OBJECT entry_points.cc)
target_compile_options(entry_points_code PRIVATE -fsized-deallocation -fno-builtin)
add_executable(entry_points $<TARGET_OBJECTS:entry_points_code>)
add_executable(entry_points_replaced_new $<TARGET_OBJECTS:entry_points_code> replaced_new.cc)

add_executable(workers workers.cc)

add_library(running_code OBJECT running.cc)
add_executable(running $<TARGET_OBJECTS:running_code>)
add_executable(running_own_allocator $<TARGET_OBJECTS:running_code> own_allocator.c)
add_executable(running_bound running.cc)
target_compile_options(running_bound PRIVATE -fno-pie -fno-plt)
target_link_options(running_bound PRIVATE -no-pie LINKER:-z,now,-z,relro)
add_executable(api_user api_user.c)
target_link_libraries(api_user seep_runtime)

add_library(gperftools_user_code OBJECT gperftools_user.cc)
add_executable(gperftools_user $<TARGET_OBJECTS:gperftools_user_code>)
target_link_libraries(gperftools_user seep_runtime)
find_library(shared_gperftools tcmalloc_and_profiler NO_CACHE)
find_library(static_gperftools libtcmalloc_and_profiler.a NO_CACHE)
if(shared_gperftools AND static_gperftools)
  add_executable(gperftools_user_real $<TARGET_OBJECTS:gperftools_user_code>)
  target_link_libraries(gperftools_user_real ${shared_gperftools})
  add_executable(gperftools_user_static $<TARGET_OBJECTS:gperftools_user_code>)
  target_link_libraries(gperftools_user_static ${static_gperftools} unwind)
endif()

add_library(grown_code OBJECT grown.cc)
add_executable(grown $<TARGET_OBJECTS:grown_code>)
add_executable(grown_stripped $<TARGET_OBJECTS:grown_code>)
target_link_options(grown_stripped PRIVATE -s)
add_executable(busy busy.cc)
add_executable(references references.cc)
add_executable(traffic traffic.cc)
add_executable(mappings mappings.cc)
add_executable(memory_files memory_files.cc)
add_executable(pools pools.cc)
add_executable(pools_static_runtime pools.cc)
target_link_options(pools_static_runtime PRIVATE -static-libstdc++)
add_library(life_cycle_code OBJECT life_cycle.cc)
add_executable(life_cycle $<TARGET_OBJECTS:life_cycle_code>)
add_executable(life_cycle_own_allocator $<TARGET_OBJECTS:life_cycle_code> own_allocator.c)
add_library(odd_places_code OBJECT odd_places.cc)
add_executable(odd_places $<TARGET_OBJECTS:odd_places_code>)
set_target_properties(odd_places PROPERTIES ENABLE_EXPORTS ON BUILD_RPATH $ORIGIN)
target_link_options(odd_places PRIVATE LINKER:-z,now)
add_executable(wary wary.cc)
target_link_options(wary PRIVATE LINKER:-z,now)
add_executable(bypasses bypasses.cc)
add_executable(long_life long_life.cc)
# Only this CPU lets a program step through its own instructions.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(hot_paths hot_paths.cc)
  target_compile_options(hot_paths PRIVATE -mno-red-zone)
  target_link_options(hot_paths PRIVATE LINKER:-z,now)
endif()

add_library(entanglements_code OBJECT entanglements.cc)
add_executable(entanglements $<TARGET_OBJECTS:entanglements_code>)
add_executable(entanglements_not_pie entanglements.cc)
target_compile_options(entanglements_not_pie PRIVATE -fno-pie)
target_link_options(entanglements_not_pie PRIVATE -no-pie)

# NAME_with_jemalloc and NAME_with_tcmalloc have that allocator linked in.
find_library(static_jemalloc libjemalloc_pic.a NO_CACHE)
find_library(static_tcmalloc libtcmalloc_minimal.a NO_CACHE)
if(static_jemalloc AND static_tcmalloc)
  foreach(allocator jemalloc tcmalloc)
    foreach(name entanglements entry_points leaks life_cycle odd_places running)
      add_executable(${name}_with_${allocator} $<TARGET_OBJECTS:${name}_code>)
      target_link_libraries(${name}_with_${allocator} ${static_${allocator}})
      target_link_options(${name}_with_${allocator} PRIVATE LINKER:--undefined=malloc)
    endforeach()
    add_executable(churn_with_${allocator} ../bench/workloads/churn.cc)
    target_link_libraries(churn_with_${allocator} ${static_${allocator}})
  endforeach()

  # As a build with --with-jemalloc-prefix=je_ has them.
  set(renames aligned_alloc calloc dallocx free mallctl malloc malloc_conf malloc_message
              malloc_usable_size mallocx memalign posix_memalign rallocx realloc sallocx sdallocx valloc xallocx)
  list(TRANSFORM renames REPLACE ".+" "--redefine-sym=\\0=je_\\0")
  add_custom_command(OUTPUT libprefixed.a DEPENDS ${static_jemalloc}
                     COMMAND ${CMAKE_OBJCOPY} ${renames} ${static_jemalloc} libprefixed.a)
  add_custom_target(prefixed_jemalloc DEPENDS libprefixed.a)
  foreach(name two_heaps two_heaps_inlined)
    add_executable(${name} two_heaps.cc)
    add_dependencies(${name} prefixed_jemalloc)
    target_link_libraries(${name} ${CMAKE_CURRENT_BINARY_DIR}/libprefixed.a)
  endforeach()
  target_compile_definitions(two_heaps_inlined PRIVATE INLINED)
endif()

add_library(dynamic_storage MODULE thread_storage.c)
target_compile_definitions(dynamic_storage PRIVATE BYTES=4096)
foreach(bytes 128 8)
  add_library(static_storage_${bytes} MODULE thread_storage.c)
  target_compile_definitions(static_storage_${bytes} PRIVATE BYTES=${bytes})
  target_compile_options(static_storage_${bytes} PRIVATE -ftls-model=initial-exec)
endforeach()


add_executable(churn ../bench/workloads/churn.cc)
add_executable(pmr_churn ../bench/workloads/pmr_churn.cc)
add_executable(mapping_load ../bench/workloads/mapping_load.cc)
add_executable(many_stacks ../bench/workloads/many_stacks.cc)
add_library(forwarding MODULE ../bench/workloads/forwarding.c)
target_compile_options(forwarding PRIVATE -fno-plt)
add_library(interposer MODULE interposer.c)
add_executable(churn_static ../bench/workloads/churn.cc)
target_link_options(churn_static PRIVATE -static)

foreach(letter a b)
  add_library(plugin_${letter} MODULE plugin.cc)
  string(TOUPPER ${letter} capital)
  target_compile_definitions(plugin_${letter} PRIVATE DECODE=Decode${capital})
endforeach()

add_library(static_data MODULE static_data.c)
add_library(plugin_replaced_new MODULE plugin.cc replaced_new.cc)
target_compile_definitions(plugin_replaced_new PRIVATE DECODE=Decode)

if(NOT SEEP_FOUND_JDK)
  return()
endif()

add_library(manual_clock MODULE manual_clock.cc)
set_target_properties(manual_clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}/classes)
add_library(newer_jvm MODULE java/newer_jvm.cc)
target_link_libraries(newer_jvm seep_jni_headers)
add_library(natives MODULE java/natives.cc)
target_link_libraries(natives seep_jni_headers)
add_library(jni_references MODULE java/jni_references.cc)
target_link_libraries(jni_references seep_jni_headers)
add_executable(embedded_jvm java/embedded_jvm.cc)
target_link_libraries(embedded_jvm seep_jni_headers)
# Linked to this JDK's libjvm, but run with whichever LD_LIBRARY_PATH leads to.
find_library(libjvm jvm PATHS ${SEEP_SYSROOT}${jdk_under_test} PATH_SUFFIXES lib/server jre/lib/amd64/server
             NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
target_link_libraries(embedded_jvm ${libjvm})
set_target_properties(embedded_jvm PROPERTIES SKIP_BUILD_RPATH ON)

# For Java 8, so that one build runs on every JDK. "--release 8" would hide sun.misc.Unsafe.
set(java_sources java/Classes.java java/Clock.java java/Events.java java/Garbage.java java/Grown.java java/Hazards.java java/Leaks.java
    java/Natives.java java/Oracle.java java/Redefine.java java/References.java java/Regions.java java/Running.java
    java/Service.java java/Stress.java java/Switches.java java/Waits.java ../bench/workloads/OffHeapChurn.java
    ../bench/workloads/DeepStacks.java)
add_custom_command(
  OUTPUT ${folder}/classes/Leaks.class
  COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}/classes
  COMMAND ${SEEP_FOUND_JDK}/bin/javac -g -source 8 -target 8 -nowarn -Xlint:-options
          -XDignore.symbol.file -d ${folder}/classes ${java_sources}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${java_sources})
add_custom_target(java_programs ALL DEPENDS ${folder}/classes/Leaks.class)
