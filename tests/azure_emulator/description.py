"""What a client needs in order to use the emulator: variables, and the files that they name."""

import shlex
import sys
from pathlib import Path

from .cloud import NAME, Cloud
from .identity import SUBSCRIPTION, TENANT, Principal
from .wire import Json

# Variables that could lead a client to other credentials, another cluster or another host.
CLEARED = (
    r"(AZURE|AZUREML|IDENTITY|MSI|AMLHPC)_.*|(IMDS|OBO)_ENDPOINT|(?i:(http|https|all|no)_proxy)|SSL_CERT_DIR"
    r"|DEFAULT_IDENTITY_CLIENT_ID|APPSETTING_WEBSITE_SITE_NAME|REGISTRY_DISCOVERY_ENDPOINT_URL|STINT_CLUSTER"
    r"|ACC_CLOUD"
)


def _write_az(cloud: Cloud, folder: Path, principal: str) -> str:
    script = folder / "az" / principal / "az"
    script.parent.mkdir(parents=True)
    program = [sys.executable, "-IS", str(Path(__file__).with_name("az.py"))]
    command = shlex.join([*program, cloud.origins["identity"], cloud.directory.cli_secret, principal])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    return str(script.parent)


def _ways_to_sign_in(cloud: Cloud, folder: Path, principal: Principal) -> Json:
    assertion = folder / f"{principal.name}.assertion"
    assertion.write_text(principal.assertion)
    shells = f"{cloud.origins['identity']}/cloud-shell/{cloud.directory.cli_secret}"
    application = {"AZURE_TENANT_ID": TENANT, "AZURE_CLIENT_ID": principal.client_id}
    return {
        "secret": application | {"AZURE_CLIENT_SECRET": principal.secret},
        "workload": application | {"AZURE_FEDERATED_TOKEN_FILE": str(assertion)},
        "instance": {
            "APPSETTING_WEBSITE_SITE_NAME": "AMLComputeInstance",
            "MSI_ENDPOINT": f"{cloud.origins['identity']}/MSI/auth",
            "MSI_SECRET": cloud.directory.msi_secret,
            "DEFAULT_IDENTITY_CLIENT_ID": principal.client_id,
        },
        "cloud-shell": {
            "MSI_ENDPOINT": f"{shells}/{principal.name}/oauth2/token",
            "ACC_CLOUD": "PROD",
        },
        "vm": {"AZURE_POD_IDENTITY_AUTHORITY_HOST": cloud.origins["identity"], "AZURE_CLIENT_ID": principal.client_id},
        "cli": {"PATH": _write_az(cloud, folder, principal.name)},
    }


def describe(cloud: Cloud, folder: Path, authority: Path, control: str, mounts: str) -> Json:
    return {
        "origins": cloud.origins,
        "cleared": CLEARED,
        "variables": {
            "AZURE_EMULATOR_URL": control,
            "AZURE_AUTHORITY_HOST": cloud.origins["login"],
            "ARM_CLOUD_METADATA_URL": f"{cloud.origins['arm']}/metadata/endpoints?api-version=2019-05-01",
            "AZUREML_CURRENT_CLOUD": NAME,
            "STINT_AZURE_MOUNTS": mounts,
        }
        | dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), str(authority)),
        "workspaces": {
            space.name: {"SUBSCRIPTION": SUBSCRIPTION, "CI_RESOURCE_GROUP": space.group, "CI_WORKSPACE": space.name}
            for space in cloud.workspaces.values()
        },
        "principals": {name: _ways_to_sign_in(cloud, folder, one) for name, one in cloud.directory.principals.items()},
        "signed_out_az": _write_az(cloud, folder, "signed-out"),
        "validates": cloud.specifications.folder is not None,
    }
