# shellcheck shell=bash
# The environment of the Azure emulator. Needs tools/environments.bash.
# shellcheck disable=SC2154 # $prefix is set by `environment`

use_azure_environment() {
    local release=3.37
    environment azure tools/env/azure.yml tools/env/azure-requirements.txt
    export azure_prefix=$prefix STINT_AZURE_PREFIX=$prefix
    [[ -e $azure_prefix/.azurite-$release ]] && return
    (
        flock 9
        [[ -e $azure_prefix/.azurite-$release ]] && exit
        echo "dev: installing Azurite $release in $azure_prefix" >&2
        PATH=$azure_prefix/bin:$PATH npm install --global --prefix "$azure_prefix" --ignore-scripts \
            --no-audit --no-fund --no-update-notifier --loglevel=error "azurite@$release" >&2 || exit
        touch "$azure_prefix/.azurite-$release"
    ) 9>"$azure_prefix/.lock"
}

use_azure_v1_environment() {
    environment azure-v1 tools/env/azure-v1.yml tools/env/azure-v1-requirements.txt
    export STINT_AZURE_V1_PREFIX=$prefix
}
