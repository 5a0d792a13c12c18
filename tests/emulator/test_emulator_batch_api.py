"""Batch's accounts, sign-in, jobs and lists: whatever needs no task to run."""

import pytest
from batch_harness import API_VERSION, BATCH_RESOURCE, Batch, follow_the_queue
from batch_work import Store, accepted, add_job, add_task, add_tasks, arm, get, ids, pages, prepare, refusal
from harness import wait_for


def plain_tasks(numbers):
    return [{"id": str(number), "commandLine": "/bin/true"} for number in numbers]


def test_an_attached_account_leads_to_its_pools_and_storage(azure, batch):
    for name in "abcd":
        batch.add_pool(name, 0, low_priority=1, inter_node=True, containers=True)
    batch.attach("farm")
    account_id = azure.arm("GET", "/computes/farm").json()["properties"]["resourceId"]
    assert "https://" + arm(azure, "GET", account_id).json()["properties"]["accountEndpoint"] == batch.url
    first = arm(azure, "GET", f"{account_id}/pools").json()
    rest = azure.fetch("GET", first["nextLink"], None, azure.bearer()).json()
    assert [pool["name"] for pool in first["value"] + rest["value"]] == ids(batch, "/pools") == list("abcd")
    pool = rest["value"][0]["properties"]
    assert (pool["vmSize"], pool["interNodeCommunication"]) == ("STANDARD_F2S_V2", "Enabled")
    assert pool["scaleSettings"]["fixedScale"]["targetLowPriorityNodes"] == pool["currentLowPriorityNodes"] == 1

    store = Store(batch)
    store.put("a", b"text")
    assert azure.fetch("GET", store.link("data/a", "r")).body == b"text"
    assert azure.fetch("GET", store.link("data/a", "w")).status == 403
    assert azure.fetch("GET", store.link("data/a", "r", lifetime=-60)).status == 403
    assert arm(azure, "POST", f"{store.id}/listKeys").json()["keys"][0]["value"] in azure.secrets()
    assert arm(azure, "POST", f"{store.id}/listKeys", principal="reader").status == 403
    assert arm(azure, "POST", f"{store.id}/listServiceSas", {}).status == 400


def test_accounts_are_apart_and_may_lack_storage(azure, batch):
    other = Batch(azure, "other", storage=None, group="rg2")
    assert "autoStorage" not in arm(azure, "GET", other.id).json()["properties"]
    prepare(other, 0)
    assert ids(batch, "/jobs") == ids(batch, "/pools") == []
    task = {"id": "t", "commandLine": "x", "resourceFiles": [{"autoStorageContainerName": "data"}]}
    assert refusal(other.call("POST", "/jobs/j/tasks", task)) == (400, "InvalidPropertyValue")
    azure.reset()
    assert arm(azure, "GET", other.id).status == 404


def test_only_a_live_token_for_batch_is_taken(azure, batch):
    url, bearer = f"{batch.url}/jobs?api-version={API_VERSION}", azure.bearer(resource=BATCH_RESOURCE)
    assert azure.fetch("GET", url, None, bearer).status == 200
    assert azure.fetch("GET", f"{azure.origins['arm']}{batch.id}?api-version=2024-07-01", None, bearer).status == 401
    assert refusal(azure.fetch("GET", f"{batch.url}/jobs", None, bearer)) == (400, "MissingRequiredQueryParameter")
    assert azure.fetch("GET", f"{batch.url}/jobs?api-version=2024-07-01", None, bearer).status == 400
    assert refusal(azure.fetch("POST", url, {"id": "j"}, bearer)) == (400, "InvalidHeaderValue")
    assert azure.fetch("GET", url, None, {"Authorization": "SharedKey batchdemo:AAAA"}).status == 403
    assert batch.call("GET", "/jobs", principal="reader").status == 200
    assert batch.call("GET", "/jobs", principal="stranger").status == 403
    assert refusal(batch.call("POST", "/jobs", {}, principal="reader")) == (403, "PermissionDenied")
    for_arm = azure.bearer()
    assert [azure.fetch("GET", url, None, headers).status for headers in ({}, for_arm)] == [401, 401]
    azure.expire_tokens()
    assert azure.fetch("GET", url, None, bearer).status == 401


def test_faults_can_single_out_batch(azure, batch):
    prepare(batch, 0)
    azure.fault(services=["batch"], path="addtaskcollection", drop=1, times=1)
    with pytest.raises(OSError):  # noqa: PT011 (which one depends on timing)
        add_tasks(batch, plain_tasks(range(3)))
    assert {result["error"]["code"] for result in add_tasks(batch, plain_tasks(range(3)))} == {"TaskExists"}
    azure.fault(services=["batch"], throttle=1, retry_after=7)
    throttled = batch.call("GET", "/jobs")
    assert (refusal(throttled), throttled.headers["Retry-After"]) == ((429, "TooManyRequests"), "7")
    assert arm(azure, "GET", batch.id).status == 200
    azure.fault(services=["batch"], error=1, status=503)
    assert refusal(batch.call("GET", "/jobs")) == (503, "ServerBusy")
    log = azure.requests(service="batch")
    assert [entry["fault"] for entry in log] == [None, "drop", None, "throttle", "error"]
    assert {entry["audience"] for entry in log} == {BATCH_RESOURCE.rstrip("/")}


def test_an_empty_job_is_complete_at_once_if_it_asks_to_be(batch):
    add_job(batch, onAllTasksComplete="terminatejob")
    wait_for(lambda: get(batch, "/jobs/j")["state"] == "completed")
    assert get(batch, "/jobs/j")["executionInfo"]["terminateReason"] == "AllTasksComplete"
    assert refusal(batch.call("POST", "/jobs/j/tasks", plain_tasks([1])[0])) == (409, "JobCompleted")
    assert refusal(batch.call("POST", "/jobs/j/terminate")) == (409, "JobCompleted")


def test_jobs_use_quota_until_they_are_closed(azure, batch):
    batch.configure(job_quota=2)
    add_job(batch, "a")
    add_job(batch, "b")
    job = {"id": "c", "poolInfo": {"poolId": "p"}}
    assert refusal(batch.call("POST", "/jobs", job)) == (409, "ActiveJobAndScheduleQuotaReached")
    assert refusal(batch.call("POST", "/jobs", job | {"id": "A"})) == (409, "JobExists")
    add_task(batch, "t", job="a")
    accepted(batch.call("PATCH", "/jobs/a", {"onAllTasksComplete": "terminatejob"}), 200)
    assert batch.call("PATCH", "/jobs/a", {"onAllTasksComplete": "noaction"}).status == 400
    assert refusal(batch.call("PATCH", "/jobs/a", {"priority": 1}, {"If-Match": "0x1"})) == (412, "ConditionNotMet")
    accepted(batch.call("POST", "/jobs/a/terminate"), 202)
    wait_for(lambda: get(batch, "/jobs/a")["state"] == "completed")
    assert get(batch, "/jobs/a/tasks/t")["state"] == "active"
    accepted(batch.call("POST", "/jobs", job), 201)

    accepted(batch.call("DELETE", "/jobs/a"), 202)
    wait_for(lambda: batch.call("GET", "/jobs/a").status == 404)
    assert [(task["job"], task["deleted"]) for task in batch.tasks()] == [("a", True)]
    azure.configure(operation_delay=600)
    accepted(batch.call("DELETE", "/jobs/c"), 202)
    assert refusal(batch.call("POST", "/jobs", job)) == (409, "JobBeingDeleted")


@pytest.mark.parametrize(
    ("members", "code"),
    [
        ({"id": "a.b"}, "InvalidPropertyValue"),
        ({"id": "a" * 65}, "InvalidPropertyValue"),
        ({"commandLine": None}, "MissingRequiredProperty"),
        ({"commandline": "x"}, "InvalidRequestBody"),
        ({"requiredSlots": "2"}, "InvalidRequestBody"),
        ({"requiredSlots": 2, "multiInstanceSettings": {"coordinationCommandLine": "x"}}, "InvalidPropertyValue"),
        ({"constraints": {"maxWallClockTime": "60"}}, "InvalidPropertyValue"),
        ({"resourceFiles": [{"httpUrl": "x"}]}, "MissingRequiredProperty"),
        ({"resourceFiles": [{"httpUrl": "x", "filePath": "a/../../b"}]}, "InvalidPropertyValue"),
        ({"resourceFiles": [{"httpUrl": "x" * 400, "filePath": "a"}] * 100}, "RequestEntityTooLarge"),
        ({"environmentSettings": [{"name": "A"}, {"name": "A"}]}, "InvalidPropertyValue"),
        ({"dependsOn": {"taskIds": ["a"]}}, "TaskDependenciesNotSpecifiedOnJob"),
        ({"applicationPackageReferences": [{"applicationId": "a"}]}, "UnsupportedProperty"),
    ],
)
def test_bad_tasks_are_refused(azure, batch, members, code):
    if code == "InvalidRequestBody" and not azure.description["validates"]:
        pytest.skip("../shared/azure is absent")
    add_job(batch)
    assert refusal(batch.call("POST", "/jobs/j/tasks", {"id": "t", "commandLine": "x"} | members))[1] == code
    assert batch.tasks() == []


def test_a_collection_has_limits_and_a_result_for_each_task(batch):
    add_job(batch)
    path = "/jobs/j/addtaskcollection"
    assert batch.call("POST", path, {"value": plain_tasks(range(101))}).status == 400
    large = [task | {"commandLine": "x" * 11000} for task in plain_tasks(range(100))]
    assert refusal(batch.call("POST", path, {"value": large})) == (413, "RequestBodyTooLarge")
    batch.configure(task_errors=1)
    sent = plain_tasks([*range(20), "bad id"])
    results = {result["taskId"]: result["status"] for result in add_tasks(batch, sent)}
    assert results == {task["id"]: "success" for task in sent} | {"0": "servererror", "bad id": "clienterror"}
    assert list(results) != [task["id"] for task in sent]
    assert len(batch.tasks()) == 19


def test_ten_thousand_tasks_are_added_and_listed(azure, batch):
    prepare(batch, 0)
    for start in range(0, 10_000, 100):
        add_tasks(batch, plain_tasks(range(start, start + 100)))
    listed = list(pages(batch, "/jobs/j/tasks?$select=id,state&$filter=state ne 'completed'"))
    assert [len(page) for page in listed] == [1000] * 10
    assert listed[0][:3] == [{"id": name, "state": "active"} for name in ("0", "1", "10")]
    azure.configure(count_lag=600)
    assert get(batch, "/jobs/j/taskcounts")["taskCounts"]["active"] == 10_000
    add_task(batch, "late")
    assert get(batch, "/jobs/j/taskcounts")["taskCounts"]["active"] == 10_000


def test_filters_and_pages(batch):
    add_job(batch)
    add_tasks(batch, plain_tasks(["a1", "a2", "B1", "b2"]))
    for name in "a2", "b2":
        accepted(batch.call("POST", f"/jobs/j/tasks/{name}/terminate"), 204)
    moment = get(batch, "/jobs/J/tasks/B2")["stateTransitionTime"]
    for text, expected in {
        "state eq 'completed'": ["a2", "b2"],
        "state ne 'completed'": ["a1", "B1"],
        f"stateTransitionTime ge DateTime'{moment}'": ["b2"],
        f"stateTransitionTime gt datetime'{moment}'": [],
        "startswith(id, 'a') and state eq 'active' or id eq 'b2'": ["a1", "b2"],
        "startswith(id,'a') and (state eq 'active' or id eq 'b2')": ["a1"],
        "executionInfo/exitCode lt 1": [],
    }.items():
        assert ids(batch, f"/jobs/j/tasks?maxresults=1&$filter={text}") == expected, text
    bad = [
        "state eq active",
        "state gt 'active'",
        "commandLine eq 'x'",
        f"stateTransitionTime ge '{moment}'",
        "(id eq 'a'",
    ]
    for query in *(f"$filter={text}" for text in bad), "maxresults=1001", "$skiptoken=x":
        assert batch.call("GET", f"/jobs/j/tasks?{query}").status == 400, query
    assert set("^/$") <= set(get(batch, "/jobs/j/tasks?maxresults=1")["odata.nextLink"].partition("$skiptoken")[2])
    assert get(batch, "/jobs/j/tasks?$select=state")["value"][0] == {"state": "active"}


def test_pools_are_resized_within_the_quota(azure, batch):
    share = {"accountName": "a", "azureFileUrl": "u", "accountKey": "hunter2", "relativeMountPath": "m"}
    batch.add_pool("p", 1, mountConfiguration=[{"azureFileShareConfiguration": share}])
    shown = get(batch, "/pools/p")["mountConfiguration"][0]["azureFileShareConfiguration"]
    assert shown.keys() == share.keys() - {"accountKey"}
    batch.configure(core_quota=4)
    accepted(batch.call("POST", "/pools/p/resize", {"targetDedicatedNodes": 3, "targetLowPriorityNodes": 1}), 202)
    assert get(batch, "/pools/p")["resizeErrors"][0]["code"] == "AccountCoreQuotaReached"
    (counts,) = get(batch, "/nodecounts?$filter=poolId eq 'p'")["value"]
    assert (counts["dedicated"]["idle"], counts["lowPriority"]["total"]) == (2, 1)
    azure.configure(operation_delay=600)
    accepted(batch.call("POST", "/pools/p/resize", {"targetDedicatedNodes": 0}), 202)
    assert refusal(batch.call("POST", "/pools/p/resize", {"targetDedicatedNodes": 1})) == (409, "PoolBeingResized")


def test_autoscale_formulas(batch):
    formula = """// as in Microsoft's examples
        most = 2 + 1 * 2; percent = $PendingTasks.GetSamplePercent(180 * TimeInterval_Second);
        pending = percent < 70 ? 1 : avg($PendingTasks.GetSample(3 * TimeInterval_Minute));
        $TargetLowPriorityNodes = min(most, pending + 9)"""
    assert batch.add_pool("p", autoscale=formula)["targetLowPriorityNodes"] == 4
    assert batch.call("POST", "/pools/p/resize", {"targetDedicatedNodes": 1}).status == 409
    broken = {"autoScaleFormula": "$TargetDedicatedNodes = min(1"}
    assert refusal(batch.call("POST", "/pools/p/enableautoscale", broken)) == (400, "AutoScalingFormulaSyntaxError")
    accepted(
        batch.call("POST", "/pools/p/enableautoscale", {"autoScaleFormula": follow_the_queue(2, "LowPriority")}), 200
    )
    wait_for(lambda: not batch.nodes("p"))
    add_job(batch)
    add_tasks(batch, plain_tasks(range(3)))
    wait_for(lambda: len(batch.tasks(state="completed", starts=1)) == 3 and not batch.nodes("p"))
