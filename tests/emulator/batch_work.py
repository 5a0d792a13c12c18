"""Jobs, tasks and storage links for the tests of the emulator's Batch."""

import shlex
import time

STORAGE = "/providers/Microsoft.Storage/storageAccounts/batchstorage"


def sh(script):
    return f"/bin/sh -c {shlex.quote(script)}"


def accepted(reply, status):
    assert reply.status == status, reply.body
    return reply.json() if reply.body else None


def refusal(reply):
    return reply.status, reply.json()["code"]


def add_job(batch, job="j", pool="p", **members):
    accepted(batch.call("POST", "/jobs", {"id": job, "poolInfo": {"poolId": pool}} | members), 201)


def add_task(batch, task, line="/bin/true", job="j", **members):
    accepted(batch.call("POST", f"/jobs/{job}/tasks", {"id": task, "commandLine": line} | members), 201)


def add_tasks(batch, tasks, job="j"):
    return accepted(batch.call("POST", f"/jobs/{job}/addtaskcollection", {"value": tasks}), 200)["value"]


def prepare(batch, *arguments, **options):
    """The pool p, with the job j."""
    batch.add_pool("p", *arguments, **options)
    add_job(batch)


def play(batch, task, line, job="j", **members):
    add_task(batch, task, line, job, **members)
    return batch.await_task(job, task)


def ending(task):
    """The exit code and the code of the failure."""
    execution = task["executionInfo"]
    return execution.get("exitCode"), execution.get("failureInfo", {}).get("code")


def get(batch, path):
    return accepted(batch.call("GET", path), 200)


def pages(batch, path):
    page, bearer = get(batch, path), batch.azure.bearer(resource="https://batch.core.windows.net/")
    yield page["value"]
    while "odata.nextLink" in page:
        page = accepted(batch.azure.fetch("GET", page["odata.nextLink"], None, bearer), 200)
        yield page["value"]


def ids(batch, path):
    return [record["id"] for page in pages(batch, path) for record in page]


def arm(azure, method, resource, body=None, principal="alice"):
    url = f"{azure.origins['arm']}{resource}?api-version=2023-05-01"
    return azure.fetch(method, url, body, azure.bearer(principal))


class Store:
    """The container `data` in the Batch account's storage, reached as a client would."""

    def __init__(self, batch):
        self._azure = batch.azure
        self.id = arm(batch.azure, "GET", batch.id).json()["properties"]["autoStorage"]["storageAccountId"]
        self.endpoint = arm(batch.azure, "GET", self.id).json()["properties"]["primaryEndpoints"]["blob"]
        wish = {"signedServices": "b", "signedResourceTypes": "sco", "signedPermission": "rwc"}
        self._sas = self._sign("listAccountSas", wish, 3600)["accountSasToken"]
        accepted(self._azure.fetch("PUT", f"{self.endpoint}data?restype=container&{self._sas}"), 201)

    def _sign(self, action, wish, lifetime):
        expiry = time.strftime("%Y-%m-%dT%H:%M:%S.0000000Z", time.gmtime(time.time() + lifetime))
        return accepted(arm(self._azure, "POST", f"{self.id}/{action}", wish | {"signedExpiry": expiry}), 200)

    def link(self, path, permissions, lifetime=3600):
        """`path` is CONTAINER or CONTAINER/BLOB."""
        wish = {"canonicalizedResource": f"/blob/batchstorage/{path}", "signedResource": "b" if "/" in path else "c"}
        wish |= {"signedPermission": permissions, "signedProtocol": "https"}
        return f"{self.endpoint}{path}?{self._sign('listServiceSas', wish, lifetime)['serviceSasToken']}"

    def put(self, blob, data):
        url = f"{self.endpoint}data/{blob}?{self._sas}"
        accepted(self._azure.fetch("PUT", url, data, {"x-ms-blob-type": "BlockBlob"}), 201)

    def get(self, blob):
        return self._azure.fetch("GET", f"{self.endpoint}data/{blob}?{self._sas}").body


def output(pattern, link, condition="taskcompletion", **container):
    destination = {"container": {"containerUrl": link, **container}}
    return {"filePattern": pattern, "destination": destination, "uploadOptions": {"uploadCondition": condition}}
