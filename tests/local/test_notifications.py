"""Word of a job, by mail and by `notify`."""

import http.server
import json
import threading

import pytest
from harness import GATE, kill, wait_for


def notified(site):
    path = site.work / "notified"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture
def site(site):
    site.configure(f'notify = "cat >> {site.work}/notified"\nrequeue_delay = 0\nkill_wait = 1')
    return site


def events(site):
    """Words are sent in order, so a last job's shows that no more is to come."""
    wait_for(lambda: not site.out("squeue", "-h"))
    last = site.submit("--mail-type=END", "-J", "last", "--wrap", "true")
    wait_for(lambda: any(word["job_id"] == last for word in notified(site)))
    wait_for(lambda: any(f"Job_id={last} " in mail["Subject"] for mail in site.mail()))
    assert len(site.mail()) == len(notified(site))
    return [(word["job_id"], word["event"]) for word in notified(site)[:-1]]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sbatch --mail-type=ALL --wrap true", ["BEGIN", "END"]),
        ("sbatch --mail-type=END,FAIL --wrap false", ["FAIL"]),
        ("sbatch --mail-type=end --wrap false", ["END"]),
        ("sbatch --mail-type=FAIL --wrap true", []),
        ("sbatch --mail-type=NONE --mail-user=a@example.org --wrap false", []),
        ("sbatch --mail-type=ALL --wrap '[ $SLURM_RESTART_COUNT ] || { scontrol requeue 1; sleep 99; }'",
         ["BEGIN", "REQUEUE", "BEGIN", "END"]),
        ("sbatch --mail-type=ALL -a 1-20 --wrap '[ $SLURM_ARRAY_TASK_ID != 7 ]'", ["BEGIN", "FAIL"]),
        ("sbatch --mail-type=FAIL -a 1-3 --wrap true", []),
        ("sbatch --mail-type=END -H -a 1-9 --wrap true; scancel 1", ["END"]),
        ("echo true | qsub -m abe", ["BEGIN", "END"]),
        ("echo false | qsub", []),
        ("echo false | qsub -M a@example.org", ["FAIL"]),
        ("echo true | qsub -m e -J 1-4", ["END"]),
        ("bsub -B -N -o out true", ["BEGIN", "END"]),
        ("bsub -Ne -o out false", ["FAIL"]),
        ("bsub -u a@example.org true", ["END"]),
        ("bsub -notify 'start exit' -J 'a[1-3]' -o out false", ["BEGIN", "FAIL"]),
    ],
)  # fmt: skip
def test_each_event_is_told_once(site, command, expected):
    site.run("sh", "-c", command)
    assert events(site) == [("1", event) for event in expected]


def test_an_arrays_tasks_are_told_of_singly_on_request(site):
    site.submit("--mail-type=END,ARRAY_TASKS", "-a", "1-3", "--wrap", "true")
    assert sorted(events(site)) == [(f"1_{task}", "END") for task in (1, 2, 3)]


def test_a_dependency_that_cannot_be_met(site):
    site.submit("--wrap", "false")
    site.submit("--mail-type=INVALID_DEPEND", "-d", "afterok:1", "--kill-on-invalid-dep=yes", "--wrap", "true")
    assert events(site) == [("2", "INVALID_DEPEND")]


def test_the_time_limit_as_it_nears(site):
    site.run("qsub", "-h", "-l", "walltime=8", input="sleep 99")
    site.run("scontrol", "update", "job=1", "MailType=TIME_LIMIT_50,TIME_LIMIT,END")
    site.run("qrls", "1")
    assert events(site) == [("1", "TIME_LIMIT_50"), ("1", "TIME_LIMIT")]


def test_it_has_time_cost_and_energy(site):
    (site.work / "prices.csv").write_text("size,partition,tier,price\n,local,,900\n")
    site.configure(f'notify = "cat >> {site.work}/notified"\nprices = "{site.work}/prices.csv"')
    site.submit("--mail-type=END", "--mail-user=a@example.org,b", "-J", "fit", "-c2", "--wrap", "sleep 1; exit 3")
    [word] = wait_for(lambda: notified(site))
    assert (word["name"], word["state"], word["exit_code"], word["energy_joules"] > 0) == ("fit", "FAILED", 3, True)
    assert word["cost_usd"] == pytest.approx(float(site.account(1, "CostRaw", "-X")[0]))
    assert word["cost_usd"] == pytest.approx(word["elapsed_seconds"] / 4, rel=0.5)
    [mail] = wait_for(site.mail)
    assert mail["To"] == "a@example.org, b"
    assert mail["Subject"].startswith("stint Job_id=1 Name=fit Failed, Run time 00:00:0")
    assert all(line in mail.get_payload() for line in ("Run time:  00:00:0", "Cost:      $", "Wh ("))


def test_a_users_text_stays_text(site):
    name = "$(touch bad)\nBcc: b@example.org"
    site.configure(f"notify = 'printenv STINT_SUBJECT > {site.work}/subject'")
    site.submit("--mail-type=END", "-J", name, "--mail-user=-oQ/tmp,|cat,/tmp/file,a@example.org", "--wrap", "true")
    [mail] = wait_for(site.mail)
    assert (mail["To"], mail["Bcc"], mail["X-Arguments"]) == ("a@example.org", None, "-i -- a@example.org")
    assert "Name=$(touch" in " ".join(site.await_line("subject"))
    assert not list(site.work.parent.rglob("bad"))


def test_a_job_that_ends_with_no_controller_is_told_of_by_the_next(site):
    site.submit("--mail-type=END", "--wrap", f"{GATE}; touch ended")
    site.await_file("started")
    kill(site.controller_pid())
    site.open_gate()
    site.await_file("ended")
    assert events(site) == [("1", "END")]
    site.run("stint", "controller", "stop")
    assert len(events(site)) == 2


def test_a_command_that_hangs_holds_up_no_job(site):
    site.configure(f"notify = 'cd {site.work}; {GATE}'")
    site.submit("--mail-type=BEGIN", "--wrap", "true")
    site.await_file("started")
    assert site.play("--wrap", "echo ran") == "ran\n"
    site.open_gate()


def test_a_webhook_gets_json(site):
    posts = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(
                (self.path, self.headers["Content-Type"], self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        config = site.home / "config.toml"
        config.write_text(f'notify = "http://127.0.0.1:{server.server_port}/hook?key=k"\n')
        site.submit("--mail-type=END", "--wrap", "true")
        [(path, kind, body)] = wait_for(lambda: posts)
        server.shutdown()
    assert (path, kind, json.loads(body)["event"]) == ("/hook?key=k", "application/json", "END")


def test_a_cloud_job_is_told_of_with_its_cost(cloud):
    cloud.submit("--mail-type=BEGIN,END", "--wrap", "true")
    wait_for(lambda: len(cloud.mail()) == 2, 60)
    began, ended = cloud.mail()
    assert (began["Subject"].split()[-1], "$" in ended.get_payload()) == ("Began", True)
