# Gathers stint-node, stint-pmix and the libraries that they need in bin/node, which is uploaded and copied to every node.
cmake_policy(VERSION 3.28...4.4)
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(node_folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/node)
  # libcurl and libxml2 may bring in ICU, whose tables are larger than all the rest, and which serve only cookies and
  # legacy encodings. ICU works with an empty table in their place.
  find_package(ICU QUIET COMPONENTS data)
  if(ICU_FOUND)
    string(REGEX MATCH "^[0-9]+" icu_major ${ICU_VERSION})
    add_library(no_icu_data SHARED cloud_node/bundle/no_icu_data.cc)
    target_compile_definitions(no_icu_data PRIVATE TABLE_NAME=icudt${icu_major}_dat)
    set_target_properties(no_icu_data PROPERTIES OUTPUT_NAME icudata SOVERSION ${icu_major} LINK_LIBRARIES ""
                          COMPILE_OPTIONS "" LINK_OPTIONS -nostdlib LIBRARY_OUTPUT_DIRECTORY no_icu_data)
    add_dependencies(stint-node no_icu_data)
    set(replacement $<TARGET_SONAME_FILE:no_icu_data>)
  endif()
  # The way to the libraries is written in place of this.
  foreach(program stint-node stint-pmix)
    target_link_options(${program} PRIVATE LINKER:--disable-new-dtags LINKER:-rpath,/stint/node)
  endforeach()
  add_dependencies(stint-node stint-pmix)
  set_property(TARGET stint-node APPEND PROPERTY LINK_DEPENDS $<TARGET_FILE:stint-pmix>)
  add_custom_command(TARGET stint-node POST_BUILD VERBATIM
                     COMMAND ${CMAKE_COMMAND} --log-level=WARNING -DFOLDER=${node_folder}
                             -DNODE=$<TARGET_FILE:stint-node> -DPMIX=$<TARGET_FILE:stint-pmix>
                             -DREPLACEMENT=${replacement} -DCMAKE_OBJDUMP=${CMAKE_OBJDUMP} -DSTRIP=${CMAKE_STRIP}
                             -P ${CMAKE_CURRENT_LIST_FILE})
  return()
endif()

# Every host has glibc, and it must be its own.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${NODE} ${PMIX} RESOLVED_DEPENDENCIES_VAR libraries
     CONFLICTING_DEPENDENCIES_PREFIX conflicts
     PRE_EXCLUDE_REGEXES "^(lib(c|m|dl|rt|util|pthread|resolv)|ld-linux-[-a-z0-9]+)\\.so")
foreach(name IN LISTS conflicts_FILENAMES)
  list(GET conflicts_${name} 0 first)
  list(APPEND libraries ${first})
endforeach()
file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
foreach(file IN LISTS NODE PMIX libraries REPLACEMENT)
  cmake_path(GET file FILENAME name)
  execute_process(COMMAND ${STRIP} --strip-unneeded -o ${FOLDER}/${name} ${file} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
foreach(program stint-node stint-pmix)
  file(RPATH_SET FILE ${FOLDER}/${program} NEW_RPATH "$ORIGIN")
endforeach()
