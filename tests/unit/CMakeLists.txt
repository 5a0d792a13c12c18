find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests PRIVATE stint_cli stint_manage stint_report stint_simulation GTest::gtest_main rapidcheck)
target_compile_options(unit-tests PRIVATE -O0 -Wno-dangling-else) # -O0 halves the time to compile them
set_source_files_properties(estimate_test.cpp power_samples_test.cpp released_index_test.cpp
  PROPERTIES COMPILE_DEFINITIONS STINT_SOURCE="${PROJECT_SOURCE_DIR}" SKIP_PRECOMPILE_HEADERS ON)
target_precompile_headers(unit-tests PRIVATE <chrono> <format> <gtest/gtest.h> <rapidcheck.h>)
set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_test(NAME unit COMMAND unit-tests --gtest_brief=1)
set_tests_properties(unit PROPERTIES ENVIRONMENT
  "RC_PARAMS=seed=1 max_success=300;TZ=UTC;STINT_RECORDINGS=${PROJECT_SOURCE_DIR}/../shared/azure/recorded")

add_executable(simulated-week ../programs/simulated_week.cpp)
target_link_libraries(simulated-week PRIVATE stint_monitor)
target_link_options(simulated-week PRIVATE -static-libstdc++ -static-libgcc) # as `stint` is, whose memory it shows
