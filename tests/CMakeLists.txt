find_package(GTest REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

foreach(allocator jemalloc tcmalloc_minimal mimalloc)
  find_library(${allocator}_library ${allocator})
  if(${allocator}_library)
    set(${allocator} ${${allocator}_library})
  endif()
endforeach()
configure_file(support/paths.h.in support/paths.h @ONLY)

add_library(test_support STATIC support/process.cc support/synthetic_profile.cc)
target_include_directories(test_support PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(test_support PUBLIC seep_model GTest::gmock nlohmann_json::nlohmann_json)

add_executable(verdict_tests unit/trend_test.cc unit/verdict_test.cc)
target_link_libraries(verdict_tests test_support seep_analyze GTest::gmock_main)
