# Each room is a library that links only the rooms it may use; ARCHITECTURE.md has the map.
function(stint_room name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  stint_compile_folders_whole(${name})
  target_link_libraries(${name} PUBLIC ${ARGN})
  if(NOT name STREQUAL stint_core)
    target_precompile_headers(${name} REUSE_FROM stint_core)
  endif()
endfunction()

stint_room(stint_core core magic_enum::magic_enum)
target_include_directories(stint_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set(precompiled <algorithm> <chrono> <expected> <format> <functional> <list> <map> <memory> <optional> <set> <span>
    <string> <variant> <vector>)
target_precompile_headers(stint_core PRIVATE ${precompiled})
# ccache takes this in place of the precompiled header, whose bytes differ from one checkout to the next.
foreach(kind gch pch)
  file(GENERATE OUTPUT CMakeFiles/stint_core.dir/cmake_pch.hxx.${kind}.sum CONTENT "${precompiled}")
endforeach()

stint_room(stint_os os stint_core Threads::Threads)
stint_room(stint_results results stint_os nlohmann_json::nlohmann_json)
stint_room(stint_protocol protocol stint_os)
target_include_directories(stint_protocol SYSTEM PUBLIC ${BOOST_PFR_INCLUDE_DIR})
file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS *.cpp *.hpp)
add_custom_command(OUTPUT version.cpp DEPENDS ${all_sources} protocol/version.cmake protocol/version.cpp.in
                   COMMAND ${CMAKE_COMMAND} -DPROJECT_VERSION=${PROJECT_VERSION} -P
                           ${CMAKE_CURRENT_SOURCE_DIR}/protocol/version.cmake)
target_sources(stint_protocol PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
# The Python package is compiled in, so that a node which has `stint` has it too.
file(GLOB_RECURSE python_paths CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python
     ${PROJECT_SOURCE_DIR}/python/*.py ${PROJECT_SOURCE_DIR}/python/py.typed)
foreach(path IN LISTS python_paths)
  file(READ ${PROJECT_SOURCE_DIR}/python/${path} text)
  string(APPEND python_files "{\"${path}\", R\"python(${text})python\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/${path})
endforeach()
configure_file(protocol/python_files.cpp.in python_files.cpp @ONLY)
target_sources(stint_protocol PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/python_files.cpp)
stint_room(stint_meter meter stint_protocol ${CMAKE_DL_LIBS})
stint_room(stint_ledger ledger stint_protocol SQLite3::SQLite3)
stint_room(stint_local_engine engines/local stint_meter)
stint_room(stint_dialects dialects/common stint_protocol stint_results)
stint_room(stint_slurm dialects/slurm stint_dialects)
stint_room(stint_pbs dialects/pbs stint_dialects)
stint_room(stint_lsf dialects/lsf stint_dialects)
stint_room(stint_amlhpc dialects/amlhpc stint_slurm)
stint_room(stint_all_dialects dialects/all stint_amlhpc stint_slurm stint_pbs stint_lsf)
stint_room(stint_mpi mpi stint_protocol)
stint_room(stint_agent agent stint_all_dialects stint_meter stint_mpi)
stint_room(stint_offers offers stint_all_dialects)
stint_room(stint_node node stint_agent stint_local_engine stint_offers)
stint_room(stint_analysis analysis stint_meter stint_results)
stint_room(stint_monitor monitor stint_analysis stint_dialects)
stint_room(stint_cli cli stint_node stint_monitor)

stint_room(stint_azure azure stint_os nlohmann_json::nlohmann_json Threads::Threads)
target_link_libraries(stint_azure PRIVATE Azure::azure-identity Azure::azure-storage-blobs OpenSSL::Crypto)
target_include_directories(stint_azure SYSTEM PRIVATE ${BOOST_PFR_INCLUDE_DIR}) # Boost.JSON is beside it
stint_room(stint_compute compute stint_azure)
stint_room(stint_files files stint_protocol)
target_link_libraries(stint_files PRIVATE OpenSSL::Crypto)
stint_room(stint_cloud_node cloud_node stint_node stint_files stint_azure)
stint_room(stint_projects projects stint_files stint_ledger)
stint_room(stint_software software stint_compute stint_projects)
stint_room(stint_remote engines/remote stint_compute stint_projects stint_offers)
stint_room(stint_batch_engine engines/batch stint_remote ${CMAKE_DL_LIBS})
stint_room(stint_azureml_engine engines/azureml stint_batch_engine)
stint_room(stint_slurm_engine engines/slurm stint_remote stint_slurm)
stint_room(stint_page page stint_results)
stint_room(stint_usage usage stint_compute stint_ledger stint_meter stint_page)
stint_room(stint_control controller stint_usage stint_local_engine stint_azureml_engine stint_slurm_engine stint_all_dialects
           stint_software tomlplusplus::tomlplusplus)
stint_room(stint_manage manage stint_control)

stint_room(stint_report report stint_page stint_analysis stint_slurm)
target_include_directories(stint_report SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
target_link_libraries(stint_report PRIVATE ${HDF5_LIBRARY} nlohmann_json::nlohmann_json)

add_executable(stint-report report/main.cpp)
target_link_libraries(stint-report PRIVATE stint_report)
target_link_options(stint-report PRIVATE -static-libstdc++ -static-libgcc)

add_executable(stint-controller controller/main.cpp)
target_link_libraries(stint-controller PRIVATE stint_manage)

add_executable(stint-node cloud_node/main.cpp)
target_link_libraries(stint-node PRIVATE stint_cloud_node)
stint_room(stint_pmix_server pmix_server stint_mpi ${PMIX_LIBRARY})
add_executable(stint-pmix pmix_server/main.cpp)
target_link_libraries(stint-pmix PRIVATE stint_pmix_server)
include(cloud_node/bundle.cmake)

# It needs only glibc, so that it starts at once and runs on any node.
add_executable(stint cli/main.cpp)
target_link_libraries(stint PRIVATE stint_cli)
target_link_options(stint PRIVATE -static-libstdc++ -static-libgcc)
# Conda's compiler adds its own folder to the search path for libraries, which a node must not follow.
file(GENERATE OUTPUT remove_rpath.cmake CONTENT "file(RPATH_REMOVE FILE \"$<TARGET_FILE:stint>\")")
add_custom_command(TARGET stint POST_BUILD COMMAND ${CMAKE_COMMAND} --log-level=WARNING -P remove_rpath.cmake)
# It is uploaded to every workspace and copied to every node, and nine tenths of it would be for the debugger.
add_custom_command(TARGET stint POST_BUILD
                   COMMAND ${CMAKE_OBJCOPY} --only-keep-debug $<TARGET_FILE:stint> $<TARGET_FILE:stint>.debug
                   COMMAND ${CMAKE_OBJCOPY} --strip-debug --add-gnu-debuglink=$<TARGET_FILE:stint>.debug
                           $<TARGET_FILE:stint>)
