"""Which hosts each cloud's requests are meant for. They are made where there is only loopback, and none arrives."""

import shlex
import sys
from pathlib import Path

import pytest
from access_steps import sign_in, unset
from azure_harness import TESTS, loopback_only
from harness import require, succeeds

HOSTS = {
    "AzureCloud": ("login.microsoftonline.com", "management.azure.com"),
    "AzureUSGovernment": ("login.microsoftonline.us", "management.usgovcloudapi.net"),
    "AzureChinaCloud": ("login.chinacloudapi.cn", "management.chinacloudapi.cn"),
}
RECORDING_AZ = """#!/bin/sh
echo "$@" >"$0.asked"
echo '{"accessToken": "made-up"}'
"""


@pytest.fixture
def hosts_asked(cloud, unshared):
    """Only the program in the namespace is told of a cloud other than the emulator's."""
    require(succeeds(shlex.join(loopback_only(["true"]))), "unshare and user namespaces, for a private network")

    def ask(name, **variables):
        env = {"AZUREML_CURRENT_CLOUD": name, "PYTHONPATH": str(TESTS), "STINT_SOCKET_DIR": str(unshared)} | variables
        program = Path(__file__).with_name("programs") / "record_hosts.py"
        command = ["env", "-u", "AZURE_AUTHORITY_HOST", *(f"{key}={value}" for key, value in env.items())]
        return cloud.out(*loopback_only([*command, sys.executable, program])).split()

    return ask


@pytest.mark.parametrize("name", HOSTS)
def test_a_secret_goes_only_to_its_clouds_login_host(hosts_asked, name):
    assert hosts_asked(name) == [f"{HOSTS[name][0]}:443"]


@pytest.mark.parametrize("name", HOSTS)
def test_a_token_is_for_its_clouds_management_host(cloud, hosts_asked, name):
    sign_in(cloud, None)
    az = cloud.work / "az"
    az.write_text(RECORDING_AZ)
    az.chmod(0o755)
    assert hosts_asked(name, PATH=f"{cloud.work}:{cloud.env['PATH']}") == [f"{HOSTS[name][1]}:443"]
    assert f"https://{HOSTS[name][1]}/.default" in cloud.read("az.asked").split()


def test_the_cloud_setting_overrides_the_variable(cloud, hosts_asked):
    cloud.configure_workspace('cloud = "azurechinacloud"')
    assert hosts_asked("AzureUSGovernment") == ["login.chinacloudapi.cn:443"]


def test_no_proxy_exempts_a_host(hosts_asked):
    assert hosts_asked("AzureUSGovernment", NO_PROXY="example.org, .microsoftonline.us") == []


def test_an_unknown_cloud_is_not_taken_for_the_public_one(cloud, hosts_asked):
    unset(cloud, "ARM_CLOUD_METADATA_URL")
    assert hosts_asked("Atlantis") == []


def test_an_untrusted_certificate_gets_no_request(cloud, azure):
    unset(cloud, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")
    assert "certificate" in cloud.refusal("sinfo")[1]
    assert azure.requests() == []
