add_library(stint_simulation STATIC world.cpp model_runner.cpp fake_service.cpp simulation.cpp workload.cpp)
target_include_directories(stint_simulation PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(stint_simulation PUBLIC stint_control stint_node)
target_precompile_headers(stint_simulation REUSE_FROM stint_core)
set_target_properties(stint_simulation PROPERTIES UNITY_BUILD ${STINT_UNITY})

add_executable(simulated-workers main.cpp)
target_link_libraries(simulated-workers PRIVATE stint_simulation)
