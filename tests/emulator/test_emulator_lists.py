from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from submitting import command_job, put, submit, sweep_job


def follow(azure, reply):
    pages = [reply.json()]
    while "nextLink" in pages[-1]:
        pages.append(azure.fetch("GET", pages[-1]["nextLink"], None, azure.bearer()).json())
    return [page["value"] for page in pages]


def test_computes_come_in_two_pages_with_the_default_first(azure):
    pages = follow(azure, azure.arm("GET", "/computes"))
    assert [[compute["name"] for compute in page] for page in pages] == [["f2s", "f16s", "hbv2"], ["login-vm"]]


def test_job_pages_are_newest_first_and_unmoved_by_new_jobs(azure):
    azure.configure(job_page=2)
    names = azure.seed(5)
    first = azure.arm("GET", "/jobs")
    submit(azure, "late")
    for _ in "first time", "retry":
        pages = follow(azure, first)
        assert [len(page) for page in pages] == [2, 2, 1]
        assert [job["name"] for page in pages for job in page] == names[::-1]


def test_job_list_filters(azure):
    submit(azure, "tagged", tags={"mine": "1"}, properties={"owner": "me"})
    submit(azure, "old")
    put(azure, "s", sweep_job(azure, "true", [1]))
    azure.arm("PUT", "/jobs/old", command_job(azure, isArchived=True))
    expected = {
        "listViewType=ActiveOnly": ["s", "tagged"],
        "listViewType=ArchivedOnly": ["old"],
        "jobType=Sweep": ["s"],
        "tag=mine": ["tagged"],
        "properties=owner=me": ["tagged"],
        "properties=owner=you": [],
    }
    for query, names in expected.items():
        assert [job["name"] for job in azure.arm("GET", f"/jobs?{query}").json()["value"]] == names


def test_history_pages_by_token_and_by_link_among_thousands(azure):
    azure.seed(5000)
    queued = azure.seed(1000, "Queued")
    query, found = {"filter": "(Status eq Queued)", "top": 500, "orderby": "CreatedUtc desc"}, []
    while query.get("continuationToken", True):
        page = azure.history("POST", "/experiments/other-work/runs:query", query).json()
        found += [run["runId"] for run in page["value"]]
        query["continuationToken"] = page.get("continuationToken")
    assert (found, list(page)) == (queued[::-1], ["value"])
    pages = follow(azure, azure.history("GET", f"/computes/f16s/runs?$filter={quote('Status eq Queued')}"))
    assert [len(page) for page in pages] == [100] * 10


def test_history_filters(azure):
    azure.set_compute("f2s", paused=True)
    (old,) = azure.seed(1, experiment="Default")
    submit(azure, "a", compute="f2s", tags={"k": "v w"})
    put(azure, "s", sweep_job(azure, "true", [1], "f2s"))
    expected = {
        "(ParentRunId eq null)": {old, "a", "s"},
        "(RunType eq hyperdrive or Properties/azureml.runsource eq hyperdrive)": {"s"},
        "(Status eq Queued) and (Target eq f2s)": {"a", "s_0"},
        "Status eq Completed or Status eq Queued and ParentRunId eq s": {old, "s_0"},
        "(Tags/k eq v w)": {"a"},
        f"(CreatedUtc ge {datetime.now(UTC) - timedelta(hours=1):%Y-%m-%d %H:%M:%S})": {"a", "s", "s_0"},
        "RootRunId eq s and RunId ne s": {"s_0"},
    }
    for text, names in expected.items():
        runs = azure.history("POST", "/experiments/Default/runs:query", {"filter": text}).json()["value"]
        assert {run["runId"] for run in runs} == names, text


@pytest.mark.parametrize(
    "query",
    [
        {"filter": "Status eq 'Running'"},
        {"filter": "LastModifiedUtc ge 2024-01-01 00:00:00"},
        {"filter": "CreatedUtc ge 2024-01-01T00:00:00Z"},
        {"filter": "(Status eq Running"},
        {"orderBy": "EndTimeUtc"},
        {"continuationToken": "invented"},
    ],
)
def test_unattested_queries_are_refused(azure, query):
    azure.seed(1)
    assert azure.history("POST", "/experiments/other-work/runs:query", query).status == 400


def test_runs_by_id_keep_to_their_experiment(azure):
    (mine,), (other,) = azure.seed(1, experiment="mine"), azure.seed(1)
    experiments = azure.history("POST", "/experiments:query", {"viewType": "All"}).json()["value"]
    assert [experiment["name"] for experiment in experiments] == ["mine", "other-work"]
    path = f"/experimentids/{experiments[0]['experimentId']}/runs/runIds"
    answer = azure.history("POST", path, {"runIds": [mine, other, "none"]}).json()
    assert (list(answer["runs"]), list(answer["errors"])) == ([mine], [other, "none"])
