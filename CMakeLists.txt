cmake_minimum_required(VERSION 3.28)
project(stint VERSION 0.2.0 LANGUAGES CXX)

option(STINT_BUILD_TESTS "Build the unit tests" OFF)
option(STINT_FUZZ "Build the fuzz targets; needs clang and the flags of the preset fuzz" OFF)
set(STINT_SANITIZE "" CACHE STRING "GCC's sanitizers to build with, as for -fsanitize")
option(STINT_UNITY "Compile each folder as one file" ON)
option(STINT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${STINT_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_compile_options(-fPIE)
add_link_options(-pie LINKER:--gc-sections LINKER:--as-needed)

find_path(BOOST_PFR_INCLUDE_DIR boost/pfr/core.hpp REQUIRED) # header-only Boost has no CMake package
# CMake's own module for HDF5 needs a C compiler.
find_path(HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_LIBRARY NAMES hdf5 hdf5_serial REQUIRED)
find_library(PMIX_LIBRARY NAMES pmix libpmix.so.2 REQUIRED) # version 5; src/pmix_server has its own declarations
find_package(azure-identity-cpp CONFIG REQUIRED)
find_package(azure-storage-blobs-cpp CONFIG REQUIRED)
find_package(magic_enum CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)

# The files of a folder instantiate much the same templates, so together they take a fraction of the time.
function(stint_compile_folders_whole target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${STINT_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, whose classes should not hold private types.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

if(STINT_SANITIZE)
  add_subdirectory(tests/sanitizers)
  link_libraries(sanitizer_defaults)
endif()
add_subdirectory(src)

# Only `stint` goes on PATH, so that no real scheduler is hidden. src/protocol/command_links.cpp knows this layout.
install(TARGETS stint RUNTIME DESTINATION bin)
install(TARGETS stint-controller stint-report RUNTIME DESTINATION libexec/stint)
install(DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/node DESTINATION libexec/stint USE_SOURCE_PERMISSIONS)
install(DIRECTORY include/stint DESTINATION include)
install(FILES share/completions/stint.bash DESTINATION share/bash-completion/completions RENAME stint)
install(FILES share/completions/_stint DESTINATION share/zsh/site-functions)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/stint)
install(DIRECTORY docs share/licenses DESTINATION share/doc/stint)

if(STINT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/simulation)
  add_subdirectory(tests/unit)
endif()
if(STINT_BUILD_TESTS OR STINT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
