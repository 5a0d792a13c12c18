import time

import pytest
from submitting import BLOBS, command_job, output, play

NO_REPLY = (ConnectionError, OSError)


def test_a_dropped_reply_comes_after_the_effect(azure):
    azure.fault(method="PUT", path="/jobs/", drop=1, times=1)
    with pytest.raises(NO_REPLY):
        azure.arm("PUT", "/jobs/a", command_job(azure))
    assert azure.arm("PUT", "/jobs/a", command_job(azure)).status == 200
    assert [(entry["status"], entry["fault"]) for entry in azure.requests(method="PUT")] == [(201, "drop"), (200, None)]


@pytest.mark.parametrize(("status", "jobs"), [(500, 0), (504, 1)])
def test_only_a_gateway_timeout_takes_effect(azure, status, jobs):
    azure.fault(services=["arm"], error=1, status=status)
    assert (azure.arm("PUT", "/jobs/a", command_job(azure)).status, len(azure.jobs())) == (status, jobs)


def test_an_outage_lets_nothing_through(azure):
    azure.outage(services=["arm"])
    with pytest.raises(NO_REPLY):
        azure.arm("PUT", "/jobs/a", command_job(azure))
    azure.outage(False)
    assert azure.arm("PUT", "/jobs/a", command_job(azure)).status == 201


def test_faults_hit_storage_clients_but_not_nodes(azure):
    azure.fault(services=["storage"], throttle=1, retry_after=7)
    reply = azure.blob("PUT", "a", b"a")
    assert (reply.status, reply.headers["Retry-After"], azure.blobs()) == (429, "7", {})
    play(azure, "a", "echo node > ${{outputs.m}}/b", outputs={"m": output(f"{BLOBS}/m")})
    azure.fault(services=["storage"], drop=1)
    with pytest.raises(NO_REPLY):
        azure.blob("PUT", "a", b"a")
    azure.clear_faults()
    assert [azure.blob("GET", name).body for name in ("a", "m/b")] == [b"a", b"node\n"]


def test_a_seed_repeats_its_faults(azure):
    def statuses(seed):
        azure.fault(throttle=0.25, error=0.25, seed=seed)
        return [azure.fetch("GET", f"{azure.origins['history']}/discovery").status for _ in range(30)]

    first = statuses(1)
    assert first == statuses(1) != statuses(2)
    assert {200, 429} < set(first)


def test_latency(azure):
    azure.latency(0.3)
    began = time.monotonic()
    assert azure.fetch("GET", f"{azure.origins['history']}/discovery").status == 200
    assert time.monotonic() - began >= 0.3


def test_mistakes_in_the_control_api_are_named(azure):
    with pytest.raises(AssertionError, match="no service blob"):
        azure.fault(services=["blob"])
    with pytest.raises(AssertionError, match="no setting page"):
        azure.configure(page=1)
    assert azure.fetch("GET", f"{azure.origins['control']}/guess/secrets").status == 404
