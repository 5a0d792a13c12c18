# What makes `stint` start sooner. None of it changes what the program does.

# At a fixed address its tables need no relocation.
target_link_options(stint PRIVATE -no-pie)

# Conda's compiler adds its own folder to the search path for libraries.
file(GENERATE OUTPUT remove_rpath.cmake CONTENT "file(RPATH_REMOVE FILE \"$<TARGET_FILE:stint>\")")
add_custom_command(TARGET stint POST_BUILD COMMAND ${CMAKE_COMMAND} --log-level=WARNING -P remove_rpath.cmake)

# libm is not loaded. The compiler inlines the rounding and the roots, and libc has a frexp too.
target_sources(stint PRIVATE start_up/rounding_mode.cpp)
target_link_options(stint PRIVATE LINKER:-lc LINKER:--wrap=fegetround LINKER:--wrap=fesetround)

# The functions that the commonest commands run lie together, and so cost a few page faults in place of thirty.
# `./dev order` writes the list. A name that has gone is ignored. mold cannot do this.
if(NOT STINT_SANITIZE AND NOT STINT_FUZZ)
  file(STRINGS start_up/functions.txt functions)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS start_up/functions.txt)
  list(TRANSFORM functions REPLACE "(.+)" "*(.text.\\1 .text.\\1.*)")
  list(JOIN functions "\n" patterns)
  set(order ${CMAKE_CURRENT_BINARY_DIR}/order.ld)
  file(CONFIGURE OUTPUT ${order} @ONLY CONTENT
       "SECTIONS { .text.common : {\n*(.text.startup .text.startup.*)\n@patterns@\n} } INSERT BEFORE .text;\n")
  set_target_properties(stint PROPERTIES LINKER_TYPE BFD LINK_DEPENDS ${order})
  target_link_options(stint PRIVATE -fuse-ld=bfd LINKER:-T,${order})
endif()
