# shellcheck shell=bash
# ./dev fuzz: builds the targets of tests/fuzz with clang, under ASan and UBSan, and runs them.
# Needs tools/environments.bash.
# shellcheck disable=SC2154 # the prefixes are set there

build_fuzzers() { # NAME...
    use_build_environment
    use_lint_environment
    local target=x86_64-conda-linux-gnu compilers=("$prefix"/bin/clang++-*)
    # Clang comes with the lint tools, and is given the libraries that the programs are built with.
    export CXX=${compilers[0]}
    export CXXFLAGS="--no-default-config --target=$target --gcc-toolchain=$build_prefix --sysroot=$build_prefix/$target/sysroot"
    if ! grep -qsF -- "$CXXFLAGS" build-fuzz/CMakeCache.txt || ! grep -qsF "$prefix/" build-fuzz/CMakeFiles/rules.ninja; then
        rm -rf build-fuzz/CMakeCache.txt build-fuzz/CMakeFiles
    fi
    cmake --preset fuzz -DCMAKE_BUILD_RPATH="$build_prefix/lib" --log-level=WARNING >/dev/null
    cmake --build build-fuzz --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@/#/fuzz-}"
}

# A seed is one line, with printf's escapes.
sow() { # NAME FOLDER
    local seed count=0
    mkdir -p "$2"
    while IFS= read -r seed; do
        count=$((count + 1))
        printf %b "$seed" >"$2/seed-$count"
    done <"tests/fuzz/$1.seeds"
}

run_fuzzer() { # NAME [SECONDS]
    local folder=build-fuzz/runs/$1
    local corpus=$folder/corpus effort=(-max_total_time="${2:-}")
    if [[ -z ${2:-} ]]; then
        corpus=$folder/fixed effort=(-seed=1 -runs=20000)
        rm -rf "$corpus"
    fi
    sow "$1" "$corpus"
    if TZ=UTC ASAN_OPTIONS=allow_addr2line=1:handle_abort=1 UBSAN_OPTIONS=print_stacktrace=1 \
        "build-fuzz/bin/fuzz-$1" "${effort[@]}" -max_len=4096 -timeout=60 -use_value_profile=1 -print_funcs=0 \
        -artifact_prefix="$folder/" "$corpus" 2>"$folder/log"; then
        echo "$1: $(tail -n 1 "$folder/log")"
    else
        grep -av '^#[0-9]' "$folder/log" >&2
        echo "$1: FAILED; build-fuzz/bin/fuzz-$1 FILE repeats it" >&2
        return 1
    fi
}

fuzz() { # [SECONDS] [NAME...]
    local seconds='' name status=0
    if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
        seconds=$1
        shift
    fi
    local names=("$@")
    (($# > 0)) || mapfile -t names < <(basename -s .cpp tests/fuzz/*.cpp)
    for name in "${names[@]}"; do
        if [[ ! -f tests/fuzz/$name.cpp || ! -s tests/fuzz/$name.seeds ]]; then
            echo "dev: a fuzz target needs tests/fuzz/$name.cpp and tests/fuzz/$name.seeds" >&2
            return 2
        fi
    done
    build_fuzzers "${names[@]}"
    for name in "${names[@]}"; do
        run_fuzzer "$name" "$seconds" || status=1
    done
    return "$status"
}
