# shellcheck shell=bash
# Makes the private conda-forge environments of ./dev. Each is named by a hash of the files that
# describe it, so checkouts share them and an edited file never meets a stale environment.

cache=${STINT_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/stint-dev}
export STINT_DEV_CACHE=$cache # for a ./dev that is run with another HOME, as tests do

fetch_micromamba() {
    local release=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.2-0/micromamba-linux-64
    local download=$cache/micromamba.download expected
    echo "dev: no micromamba, mamba or conda here; fetching $release" >&2
    curl -fsSL --retry 3 -o "$download" "$release"
    expected=$(curl -fsSL --retry 3 "$release.sha256")
    if [[ $(sha256sum <"$download") != "${expected%% *} "* ]]; then
        echo "dev: the download does not match its published checksum" >&2
        return 1
    fi
    chmod +x "$download"
    mv "$download" "$cache/micromamba"
}

create_environment() { # PREFIX FILE
    local tool
    for tool in micromamba mamba conda; do
        command -v "$tool" >/dev/null && break
        tool=$cache/micromamba
    done
    command -v "$tool" >/dev/null || fetch_micromamba
    if [[ $tool == *micromamba ]]; then
        "$tool" create --yes --quiet --no-rc --root-prefix "$cache/mamba" --prefix "$1" --file "$2"
    else
        "$tool" env create --quiet --prefix "$1" --file "$2" </dev/null
    fi
}

# Sets $prefix to the environment that FILE (and pip's REQUIREMENTS) describe, made if need be.
environment() { # NAME FILE [REQUIREMENTS]
    prefix=$cache/$1-$(cat "${@:2}" | sha256sum | cut -c1-10)
    [[ -e $prefix/.complete ]] && return
    mkdir -p "$cache"
    (
        flock 9
        [[ -e $prefix/.complete ]] && exit
        echo "dev: setting up the $1 environment in $prefix" >&2
        rm -rf "$prefix"
        create_environment "$prefix" "$2" >&2
        [[ -z ${3:-} ]] || "$prefix/bin/python" -m pip install --quiet --root-user-action=ignore -r "$3" >&2
        touch "$prefix/.complete"
    ) 9>"$cache/lock"
}

use_build_environment() {
    environment build environment.yml
    build_prefix=$prefix
    export PATH=$build_prefix/bin:$PATH CMAKE_PREFIX_PATH=$build_prefix
    export CXX=$build_prefix/bin/x86_64-conda-linux-gnu-c++
    export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_PCH_EXTSUM=1
    export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
}

use_test_environment() {
    environment test tools/env/test.yml tools/env/test-requirements.txt
    export test_prefix=$prefix
}

use_workflows_environment() {
    environment workflows tools/env/workflows.yml tools/env/workflows-requirements.txt
    export STINT_WORKFLOWS_PREFIX=$prefix
}

use_perun_environment() {
    environment perun tools/env/perun.yml tools/env/perun-requirements.txt
    export STINT_PERUN_PREFIX=$prefix
}

use_mpi_environments() {
    environment mpich tools/env/mpich.yml tools/env/mpich-requirements.txt
    export STINT_MPICH_PREFIX=$prefix
    environment openmpi4 tools/env/openmpi4.yml
    export STINT_OPENMPI4_PREFIX=$prefix
    environment intel-mpi tools/env/intel-mpi.yml
    export STINT_INTEL_MPI_PREFIX=$prefix
}

use_package_environment() {
    environment package tools/env/package.yml
    export STINT_PACKAGE_PREFIX=$prefix
}

use_lint_environment() {
    environment lint tools/env/lint.yml
    export PATH=$prefix/bin:$PATH
}
