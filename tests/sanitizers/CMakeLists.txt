# Applies to every program. The run-time libraries are static, since `stint` has no library path.
add_library(sanitizer_defaults OBJECT defaults.cpp time_zones.cpp)
# The two members of std::chrono::time_zone that all its lookups go through.
set(sys_info
    _ZNKSt6chrono9time_zone15_M_get_sys_infoENS_10time_pointINS_3_V212system_clockENS_8durationIlSt5ratioILl1ELl1EEEEEE)
set(local_info
    _ZNKSt6chrono9time_zone17_M_get_local_infoENS_10time_pointINS_7local_tENS_8durationIlSt5ratioILl1ELl1EEEEEE)
target_compile_definitions(sanitizer_defaults PRIVATE FINDINGS="${PROJECT_BINARY_DIR}/findings/process"
                           SYS_INFO="${sys_info}" LOCAL_INFO="${local_info}")
target_compile_options(sanitizer_defaults INTERFACE -fsanitize=${STINT_SANITIZE} -fno-omit-frame-pointer
                       -Wno-maybe-uninitialized) # instrumented code raises it falsely
target_link_options(sanitizer_defaults INTERFACE -fsanitize=${STINT_SANITIZE} -static-libasan -static-libubsan
                    -static-libtsan LINKER:--wrap=clone,--wrap=dup2,--wrap=${sys_info},--wrap=${local_info})
# The instrumentation's own tables need four million relocations, which would take most of a short command's time.
target_link_options(sanitizer_defaults INTERFACE -no-pie)
