"""Starts the Azure emulator for a test and wraps its control API. Standard library only; see docs/azure-emulator.md."""

import http.client
import json
import os
import re
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

type Json = dict[str, Any]

TESTS = Path(__file__).resolve().parent
FINAL = ("Completed", "Failed", "Canceled")
CURATED_ENVIRONMENT = "azureml://registries/azureml/environments/sklearn-1.5/labels/latest"

# Brings up the loopback interface (SIOCSIFFLAGS), then becomes the command.
RAISE_LOOPBACK = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
os.execvp(sys.argv[1], sys.argv[1:])
"""


def azure_program(name: str) -> str:
    """A program of the emulator's environment: python, or one of amlhpc's commands."""
    assert "STINT_AZURE_PREFIX" in os.environ, "STINT_AZURE_PREFIX is not set: run this through ./dev"
    return str(Path(os.environ["STINT_AZURE_PREFIX"], "bin", name))


def emulator_command(*arguments: object) -> list[str]:
    """`./dev azure-emulator ARGUMENTS`, without the checks of its environment."""
    return ["env", f"PYTHONPATH={TESTS}", azure_program("python"), "-Pm", "azure_emulator", *map(str, arguments)]


def loopback_only(command: Sequence[object] = ()) -> list[str]:
    """The command in a network namespace of its own. The emulator that it uses must be started in there too."""
    return ["unshare", "-n" if os.geteuid() == 0 else "-rn", sys.executable, "-c", RAISE_LOOPBACK, *map(str, command)]


def is_loopback_only() -> bool:
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    addresses = Path("/proc/net/if_inet6").read_text().splitlines() if Path("/proc/net/if_inet6").exists() else []
    return not routes and all(line.endswith(" lo") for line in addresses)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def fetch(
    method: str, url: str, body: object = None, headers: Mapping[str, str] = {}, tls: ssl.SSLContext | None = None
) -> Reply:
    """Sends to that port of 127.0.0.1 whatever the host's name. A body other than bytes goes as JSON."""
    parts = urlsplit(url)
    if body is not None and not isinstance(body, bytes):
        body, headers = json.dumps(body).encode(), {"Content-Type": "application/json", **headers}
    connection = http.client.HTTPConnection(parts.netloc)
    try:
        connection.sock = socket.create_connection(("127.0.0.1", parts.port or 0), timeout=60)
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls and parts.scheme == "https":
            connection.sock = tls.wrap_socket(connection.sock, server_hostname=parts.hostname)
        connection.request(method, parts.path + (f"?{parts.query}" if parts.query else ""), body, dict(headers))
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


class Emulator:
    """A running emulator. `workspace` is "ws" or "ws2"; a principal is "alice", "bob", "reader" or "stranger"."""

    def __init__(self, url: str, process: subprocess.Popen[str] | None = None) -> None:
        self.url = url
        self._process = process
        self.description: Json = self.control("GET", "")
        self.origins: dict[str, str] = self.description["origins"]
        self.tls = ssl.create_default_context(cafile=self.description["variables"]["SSL_CERT_FILE"])

    @classmethod
    def start(cls, folder: Path, *options: object, env: Mapping[str, str] = {}) -> Self:
        """`folder` and TMPDIR are on the workspace's share. `env` may set TMPDIR, and the STINT_HOME to hide."""
        # The command ends with its input, so the emulator cannot outlive this process.
        command = emulator_command(*options, "--", "sh", "-c", 'echo "$AZURE_EMULATOR_URL"; exec cat')
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, cwd=folder, env={**os.environ, **env}, stdin=pipe, stdout=pipe, text=True)
        assert process.stdout
        url = process.stdout.readline().strip()
        assert url, f"the emulator exited with {process.wait()}"
        return cls(url, process)

    @classmethod
    def current(cls) -> Self:
        """The emulator that this program was started under."""
        return cls(os.environ["AZURE_EMULATOR_URL"])

    @property
    def pid(self) -> int:
        assert self._process, "this program did not start it"
        return self._process.pid

    def close(self) -> None:
        """Ends the jobs and the emulator, and fails if the emulator met an internal error."""
        try:
            bugs = self.control("GET", "/bugs")
        finally:
            if self._process:
                self._process.communicate(timeout=60)
        assert not bugs, "\n".join(bugs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def environment(
        self,
        base: Mapping[str, str] | None = None,
        *,
        principal: str = "alice",
        sign_in: str | None = "secret",
        workspace: str = "ws",
    ) -> dict[str, str]:
        """`base` (default: os.environ) without other credentials, pointing at the emulator.

        `sign_in` is "secret", "workload", "instance", "cloud-shell", "vm", "cli", or None for no way at all.
        """
        given = os.environ if base is None else base
        env = {key: value for key, value in given.items() if not re.fullmatch(self.description["cleared"], key)}
        credentials = dict(self.description["principals"][principal][sign_in]) if sign_in else {}
        # A client that falls through its other ways meets the emulator, not a real `az` or metadata address.
        az = credentials.pop("PATH", self.description["signed_out_az"])
        env["PATH"] = f"{az}:{env.get('PATH', os.defpath)}"
        env["AZURE_POD_IDENTITY_AUTHORITY_HOST"] = self.origins["identity"]
        if sign_in == "vm":
            self.configure(vm_identity=True)
        env.update(self.description["variables"] | self.description["workspaces"][workspace] | credentials)
        return env

    def sdk_environment(self, sign_in: str = "instance") -> dict[str, str]:
        """For programs that use Microsoft's Python SDKs, which may run only under `loopback_only`."""
        assert is_loopback_only(), "start this program, and the emulator with it, under loopback_only()"
        return self.environment(sign_in=sign_in) | {"PYTHONPATH": str(TESTS / "azure_emulator/sdk_site")}

    def amlhpc(self, name: str, *arguments: object) -> tuple[list[str], dict[str, str]]:
        """The command and environment for one of amlhpc's programs, which believes that it is on a compute instance."""
        if name == "sbatch":
            image = {"properties": {"image": "mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04"}}
            assert self.arm("PUT", "/environments/amlhpc-ubuntu2204/versions/1", image).status < 300
        return [azure_program(name), *map(str, arguments)], self.sdk_environment()

    # Disturbing it

    def control(self, method: str, path: str, body: object = None, workspace: str = "ws", **query: object) -> Any:
        reply = fetch(method, f"{self.url}{path}?{urlencode({'workspace': workspace, **query})}", body)
        assert reply.status == 200, f"{method} {path}: {reply.body.decode()}"
        return reply.json()

    def configure(self, **settings: float) -> None:
        self.control("POST", "/settings", settings)

    def fault(self, name: str = "fault", **rule: object) -> None:
        """Sets a rule: services, method, path; latency, throttle, error, drop, outage; times, seed and more."""
        self.control("PUT", f"/faults/{name}", rule)

    def clear_faults(self, name: str | None = None) -> None:
        self.control("DELETE", f"/faults/{name}" if name else "/faults")

    def latency(self, seconds: float) -> None:
        self.fault("latency", latency=seconds)

    def outage(self, on: bool = True, **rule: object) -> None:
        self.fault("outage", outage=on, **rule)

    def expire_tokens(self, *, sas: bool = False) -> None:
        self.control("POST", "/expire-tokens", {"sas": sas})

    def preempt(self, job: str, workspace: str = "ws") -> None:
        self.control("POST", f"/jobs/{job}/preempt", workspace=workspace)

    def force_status(self, job: str, status: str | None, workspace: str = "ws") -> None:
        self.control("POST", f"/jobs/{job}/status", {"status": status}, workspace)

    def set_compute(self, name: str, workspace: str = "ws", **changes: object) -> None:
        """Sets what docs/azure-emulator.md lists, with none of Azure's checks. With size, it may be a new compute."""
        self.control("POST", f"/computes/{name}", changes, workspace)

    def trouble(self, name: str, workspace: str = "ws", **trouble: object) -> None:
        """Changes to this compute go wrong: refuse or fail with a message, ignore, hang. With none, they go well."""
        self.control("PUT", f"/computes/{name}/trouble", trouble, workspace)

    def seed(self, count: int, status: str = "Completed", workspace: str = "ws", **details: object) -> list[str]:
        """Adds jobs submitted by other means. Details: compute, experiment, principal, age in seconds."""
        return list(self.control("POST", "/seed", {"count": count, "status": status, **details}, workspace))

    def write_history(self, runs: Sequence[Json] = (), workspace: str = "ws", **changes: list[str]) -> None:
        """Adds or changes records of runs, as docs/azure-emulator.md describes. Changes: archive, delete."""
        self.control("POST", "/history", {"runs": runs, **changes}, workspace)

    def grant(self, holder: str, role: str, scope: str) -> None:
        """Gives one of Azure's built-in roles to a principal, or to a compute's identity."""
        self.control("POST", "/roles", {"holder": holder, "role": role, "scope": scope})

    def fail_builds(self, log: str | None, workspace: str = "ws") -> None:
        self.control("PUT", "/builds", {"failure": log}, workspace)

    def empty(self) -> None:
        """Until a reset, the subscription has no resource, and no provider is registered."""
        self.control("POST", "/empty")

    def reset(self) -> None:
        self.control("POST", "/reset")

    # Looking inside

    def requests(self, since: int = 0, **wanted: object) -> list[Json]:
        """The request log from entry `since`, narrowed to entries with these values, such as service="arm"."""
        return [entry for entry in self.control("GET", "/requests", since=since) if wanted.items() <= entry.items()]

    def builds(self, workspace: str = "ws") -> list[str]:
        """The status of each build of an image."""
        return list(self.control("GET", "/builds", workspace=workspace))

    def secrets(self) -> list[str]:
        return list(self.control("GET", "/secrets"))

    def blobs(self, workspace: str = "ws") -> dict[str, int]:
        """The size of every CONTAINER/BLOB."""
        return dict(self.control("GET", "/blobs", workspace=workspace))

    def jobs(self, workspace: str = "ws", **wanted: object) -> list[Json]:
        """Jobs and trials, oldest first, narrowed to those with these values, such as parent=None."""
        return [job for job in self.control("GET", "/jobs", workspace=workspace) if wanted.items() <= job.items()]

    def job(self, name: str, workspace: str = "ws") -> Json:
        """As in `jobs`, with the `request` that made it and its `logs`."""
        return dict(self.control("GET", f"/jobs/{name}", workspace=workspace))

    def await_status(self, name: str, *statuses: str, workspace: str = "ws", seconds: float = 60) -> Json:
        """Waits for one of the statuses (default: any final one), and returns the job."""
        deadline = time.monotonic() + seconds
        while (job := self.job(name, workspace))["status"] not in (statuses or FINAL):
            assert job["status"] not in FINAL, f"{name} ended as {job['status']}: {job['error']} {job['logs']}"
            assert time.monotonic() < deadline, f"{name} is still {job['status']}"
            time.sleep(0.01)
        return job

    # Being a client; these requests show in the log

    def fetch(self, method: str, url: str, body: object = None, headers: Mapping[str, str] = {}) -> Reply:
        return fetch(method, url, body, headers, self.tls)

    def bearer(self, principal: str = "alice", resource: str | None = None) -> dict[str, str]:
        """The header that carries a new token."""
        known = self.description["principals"][principal]["secret"]
        form = {
            "grant_type": "client_credentials",
            "client_id": known["AZURE_CLIENT_ID"],
            "client_secret": known["AZURE_CLIENT_SECRET"],
            "scope": f"{resource or self.origins['arm']}/.default",
        }
        url = f"{self.origins['login']}/{known['AZURE_TENANT_ID']}/oauth2/v2.0/token"
        return {"Authorization": "Bearer " + self.fetch("POST", url, urlencode(form).encode()).json()["access_token"]}

    def workspace_id(self, workspace: str = "ws") -> str:
        return (
            "/subscriptions/{SUBSCRIPTION}/resourceGroups/{CI_RESOURCE_GROUP}"
            "/providers/Microsoft.MachineLearningServices/workspaces/{CI_WORKSPACE}"
        ).format_map(self.description["workspaces"][workspace])

    def arm(
        self, method: str, path: str, body: object = None, principal: str = "alice", workspace: str = "ws"
    ) -> Reply:
        """`path` is below the workspace, and may have a query."""
        url = f"{self.origins['arm']}{self.workspace_id(workspace)}{path}{'&' if '?' in path else '?'}"
        headers = self.bearer(principal)
        if method == "PUT" and "UserIdentity" in repr(body):
            headers["x-azureml-token"] = self.bearer(principal, "https://ml.azure.localhost")["Authorization"].split()[
                1
            ]
        return self.fetch(method, url + "api-version=2024-10-01", body, headers)

    def history(self, method: str, path: str, body: object = None, workspace: str = "ws") -> Reply:
        url = f"{self.origins['history']}/history/v1.0{self.workspace_id(workspace)}{path}"
        return self.fetch(method, url, body, self.bearer())

    def blob(self, method: str, path: str, body: bytes | None = None, datastore: str = "workspaceblobstore") -> Reply:
        """Reads, writes or deletes a blob of the first workspace: with the datastore's SAS if that can, or a token."""
        store = self.arm("GET", f"/datastores/{datastore}").json()["properties"]
        url = "{protocol}://{accountName}.blob.{endpoint}/{containerName}/".format_map(store) + path
        headers = {"x-ms-blob-type": "BlockBlob"}
        if method == "DELETE" or store["credentials"]["credentialsType"] == "None":
            return self.fetch(method, url, body, headers | self.bearer(resource="https://storage.azure.com"))
        sas = self.arm("POST", f"/datastores/{datastore}/listSecrets", {"expirableSecret": True}).json()["sasToken"]
        return self.fetch(method, f"{url}?{sas}", body, headers)
