# Each ROOM_NAME.cpp is a libFuzzer target that links stint_ROOM, and starts from the lines of ROOM_NAME.seeds.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  string(REGEX MATCH "^[a-z]+" room ${name})
  if(STINT_FUZZ)
    add_executable(fuzz-${name} ${source})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    target_precompile_headers(fuzz-${name} REUSE_FROM stint_core)
  else()
    add_library(fuzz-${name} OBJECT EXCLUDE_FROM_ALL ${source}) # so that clang-tidy knows of it
  endif()
  target_link_libraries(fuzz-${name} PRIVATE stint_${room})
endforeach()
