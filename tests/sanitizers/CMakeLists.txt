# Applies to every program. The run-time libraries are static, since `stint` has no library path.
add_library(sanitizer_defaults OBJECT defaults.cpp)
target_compile_definitions(sanitizer_defaults PRIVATE FINDINGS="${PROJECT_BINARY_DIR}/findings/process")
target_compile_options(sanitizer_defaults INTERFACE -fsanitize=${STINT_SANITIZE} -fno-omit-frame-pointer
                       -Wno-maybe-uninitialized) # instrumented code raises it falsely
target_link_options(sanitizer_defaults INTERFACE -fsanitize=${STINT_SANITIZE} -static-libasan -static-libubsan
                    -static-libtsan LINKER:--wrap=clone)
