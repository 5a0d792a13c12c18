"""`@perun` and the callbacks, with no `stint monitor` above them."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from hardware import MICRO, PROGRAMS, TOOLS
from harness import GATE, alive, kill, process_state, wait_for
from launchers import NOTHING_OUTLIVES_IT, mpich, mpich_tools, off_the_network, open_mpi
from runs import (
    MONITOR,
    await_run,
    exactly,
    only,
    processes,
    python_file,
    started,
    stored_app,
    stored_run,
    with_package,
)

PYTHON = with_package(sys.executable)


@pytest.fixture
def program(site, package):
    """Writes a script in which `spend()` uses 10 J."""
    python_file(site, f"import os\ndef spend(): os.system({package.adding(10)!r})", "machine.py")
    return lambda text: python_file(site, text)


@pytest.mark.parametrize("name", ["perun", "stint"])
def test_each_call_is_a_run_of_just_that_call(site, program, name):
    script = program(
        f"""
        from machine import spend
        from {name} import monitor, perun

        @perun(run_id="call")
        def train(times, *, scale):
            "Its own words."
            for _ in range(times):
                monitor("step")(spend)()
            return times * scale

        monitor("outside")(spend)()
        print(train(1, scale=7), train.__name__, train.__doc__)
        spend()
        print(train(2, scale=7))
        """
    )
    done = site.run(*PYTHON, script)
    assert (done.stdout, done.stderr) == ("7 train Its own words.\n14\n", "")
    runs = stored_app(site, "train").children
    assert {name: run.round["ENERGY"] for name, run in runs.items()} == {"call": exactly(10), "call_1": exactly(20)}
    assert [{name: region.count for name, region in run.round.regions.items()} for run in runs.values()] == [
        {"step": 1},
        {"step": 2},
    ]


def test_the_files_are_there_when_the_call_returns(site, program):
    script = program(
        "import os, perun\nperun.perun(run_id='x')(os.getpid)()\nprint(*sorted(os.listdir('perun_results')))"
    )
    assert site.out(*PYTHON, script).split()[-2:] == ["getpid.hdf5", "getpid_x.txt"]


def test_a_second_function_inherits_nothing_from_the_first(site, program):
    script = program(
        """
        from machine import spend
        from perun import perun

        @perun(app_name="named", run_id="mine", pue=2, rounds=2, warmup_rounds=1)
        def first():
            spend()
            print("first")

        @perun()
        def second():
            spend()

        first()
        second()
        """
    )
    assert site.out(*PYTHON, script).split() == ["first"] * 3
    first, second = stored_run(site, "named"), stored_run(site, "second")
    assert (first.id, [each["ENERGY"] for each in first.rounds]) == ("mine", [exactly(20)] * 2)
    assert (second.id, second.round["ENERGY"]) == (second.attributes["execution_dt"], exactly(10))


def test_arguments_win_over_variables_and_those_over_the_named_file(site, program):
    (site.work / "mine.ini").write_text("[post-processing]\npue = 2\nprice_factor = 2\nemissions_factor = 2\n")
    script = program(
        """
        from pathlib import Path
        from perun import perun
        perun("mine.ini", emissions_factor=4, data_out=Path("a/b"), format="csv", run_id=7)(print)()
        """
    )
    site.run(*PYTHON, script, env={"PERUN_PRICE_FACTOR": "3", "PERUN_EMISSIONS_FACTOR": "3"})
    stored = stored_run(site, folder="a/b").attributes
    assert [float(stored[f"post-processing.{key}"]) for key in ("pue", "price_factor", "emissions_factor")] == [2, 3, 4]
    assert (site.work / "a/b/print_7.csv").exists()


def test_an_exception_reaches_the_caller_and_the_run_is_kept(site, program):
    script = program(
        """
        from machine import spend
        from perun import perun

        @perun()
        def solve(fail):
            spend()
            if fail:
                raise KeyError("mine")

        try:
            solve(True)
        except KeyError as error:
            print(error)
        solve(False)
        """
    )
    assert site.out(*PYTHON, script) == "'mine'"
    assert [stored_run(site, name).round["ENERGY"] for name in ("failed_solve", "solve")] == [exactly(10)] * 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_killed_interpreter_still_gets_its_report(site, sysfs, package, program, number):
    script = program(f"import os, perun\nperun.perun()(perun.monitor('open')(os.system))({GATE!r})")
    with started(site, *PYTHON, script) as process:
        sampler = only(processes(sysfs, "stint-sampler"))
        package.add(25)
        process.send_signal(number)
        assert process.wait(30) == -number
        wait_for(lambda: not alive(sampler))
    used = await_run(site).round
    assert (used["ENERGY"], used.regions["open"].count) == (exactly(25), 1)


def test_a_killed_sampler_does_not_cost_the_function_its_result(site, sysfs, program):
    script = program(f"import os, perun\nprint(perun.perun()(os.system)({GATE + '; exit 0'!r}))")
    with started(site, *PYTHON, script) as process:
        kill(only(processes(sysfs, "stint-sampler")))
        site.open_gate()
        assert process.communicate(timeout=30)[0] == "0\n"


def test_a_measured_function_in_a_monitored_script_has_its_own_run(site, program):
    script = program(
        """
        from machine import spend
        from perun import monitor, perun

        monitor("before")(spend)()
        perun(app_name="inner")(monitor("within")(spend))()
        monitor("after")(spend)()
        """
    )
    site.run(*MONITOR, script)
    inner, outer = stored_run(site, "inner").round, stored_run(site, "app").round
    assert (inner["ENERGY"], outer["ENERGY"]) == (exactly(10), exactly(30))
    assert (list(inner.regions), {"before", "after"} <= outer.regions.keys()) == (["within"], True)


CALLBACK = """
import os
from machine import spend
from perun import monitor, perun, register_callback
from perun.data_model.data import DataNode, MetricType, NodeType

def tell(node: DataNode):
    [measured] = node.nodes.values()
    print(node.id, node.type == NodeType.MULTI_RUN, node.metadata["app_name"], os.path.exists("perun_results/app.hdf5"))
    print(node.metrics[MetricType.ENERGY].mean, measured.metrics[MetricType.ENERGY].value, *measured.regions)

register_callback(tell)
register_callback(tell)
work = monitor("work")(spend)
"""


@pytest.mark.parametrize("measured_by", ["decorator", "command"])
def test_a_callback_gets_the_run_once_its_files_are_written(site, program, measured_by):
    if measured_by == "decorator":
        said = site.out(*PYTHON, program(f"{CALLBACK}perun(app_name='app', run_id='x')(work)()"))
    else:
        said = site.out(*MONITOR, "-i", "x", program(f"{CALLBACK}work()"))
    assert said.splitlines() == ["x True app True", "10.0 10.0 work"]


LIVE_CALLBACK = """
import json, threading
from perun import register_live_callback

samples, three = [], threading.Event()

def connect():
    print("connected", flush=True)

    def receive(readings):
        samples.append(readings)
        if len(samples) == 3:
            print(json.dumps(readings, default=float), file=open("seen", "w"), flush=True)
            three.set()

    return receive

register_live_callback(connect, "mine")
register_live_callback(connect, "mine")
"""


def seen_counter(site):
    return json.loads(site.read("seen"))[f"{socket.gethostname()}_cpu_0_package-0"]


def test_a_live_callback_gets_raw_readings_while_the_function_runs(site, package, program):
    package.set(1234 * MICRO)
    script = program(f"{LIVE_CALLBACK}import perun\nprint(perun.perun(sampling_period=0.05)(three.wait)(20))")
    assert (site.out(*PYTHON, script).split(), seen_counter(site)) == (["connected", "True"], 1234 * MICRO)


@pytest.mark.parametrize("kind", ["script", "binary"])
def test_live_callbacks_may_come_from_files(site, package, kind):
    package.set(1234 * MICRO)
    until_seen = "for i in $(seq 400); do [ -s seen ] && break; sleep 0.05; done"
    script = python_file(site, f"import os; os.system({until_seen!r})")
    command = (script,) if kind == "script" else ("-b", "sh", "-c", until_seen)
    callbacks = python_file(site, LIVE_CALLBACK, "live.py")
    assert site.out(*MONITOR, "--live_callback_files", callbacks, "--sampling_period", 0.05, *command) == "connected"
    assert seen_counter(site) == 1234 * MICRO


def test_a_live_callback_that_raises_is_reported_and_harms_nothing(site, program):
    script = program(
        """
        import threading
        from perun import perun, register_callback, register_live_callback

        called = threading.Event()

        def live(_):
            called.set()
            raise RuntimeError("live one broke")

        register_live_callback(lambda: live, "live")
        register_callback(lambda node: print("still called"))
        print(perun(sampling_period=0.05)(called.wait)(20))
        """
    )
    done = site.run(*PYTHON, script)
    assert done.stdout == "still called\nTrue\n"
    assert "RuntimeError: live one broke" in done.stderr
    assert stored_run(site, "wait").status == "0"


def test_a_callback_that_raises_fails_the_script_but_not_the_report(site, program):
    script = program("import perun\nperun.register_callback(lambda node: 1 / 0)")
    status, message = site.refusal(*MONITOR, script)
    assert (status, "ZeroDivisionError" in message, stored_run(site, "app").status) == (1, True, "0")


@pytest.mark.parametrize("mpi", [open_mpi, mpich], ids=lambda mpi: mpi.__name__)
def test_under_plain_mpirun_each_call_is_one_merged_run(site, program, mpi):
    script = program(
        """
        import os
        from machine import spend
        from mpi4py import MPI
        from perun import monitor, perun, register_callback, register_live_callback

        world = MPI.COMM_WORLD

        def note(word):
            with open("notes", "a") as notes:
                print(word, file=notes)

        @perun(run_id="call")
        def solve():
            monitor("step")(spend)()
            return world.allreduce(1)

        register_callback(lambda node: note(f"{node.id}@{world.rank}"))
        register_live_callback(lambda: note("live") or (lambda readings: None), "live")
        assert (solve(), solve()) == (4, 4)
        """
    )
    site.run(*with_package(*mpi(4), sys.executable if mpi is open_mpi else mpich_tools() / "python", script))
    runs = stored_app(site, "solve").children
    assert sorted(site.read("notes").split()) == ["call@0", "call_1@0", "live", "live"]
    for run in runs.values():
        assert (run.host.ranks, list(run.round.regions["step"].calls)) == ([0, 1, 2, 3], [0, 1, 2, 3])
        assert (run.round["ENERGY"], run.notes) == (exactly(40), "")


def test_a_live_callback_gets_the_first_sample_however_late_the_sampler_is(site, sysfs, program):
    script = program(
        """
        import os, time
        from pathlib import Path
        from perun import perun, register_live_callback
        from stint._wire import Wire

        def pause(until):
            while not os.path.exists(until):
                time.sleep(0.01)

        connect, send = Wire.to, Wire.send
        Wire.to = lambda sampler: (Path("started").touch(), pause("stopped"), connect(sampler))[-1]
        Wire.send = lambda wire, message: (send(wire, message), Path("said-" + message.split()[0]).touch())

        samples = []
        register_live_callback(lambda: samples.append, "live")
        perun(sampling_period=60)(lambda: None)()
        Path("samples").write_text(str(len(samples)))
        """
    )
    with started(site, *PYTHON, script) as process:
        sampler = only(processes(sysfs, "stint-sampler"))
        os.kill(sampler, signal.SIGSTOP)
        try:
            wait_for(lambda: process_state(sampler) == "T")
            (site.work / "stopped").touch()
            site.await_file("said-begin")
        finally:
            os.kill(sampler, signal.SIGCONT)
        assert process.wait(30) == 0
    assert site.read("samples") == "2"


def test_a_live_callback_goes_on_when_its_rank_is_the_first_to_finish(site, program):
    script = program(
        """
        import os, time
        from pathlib import Path
        from mpi4py import MPI
        from perun import perun, register_live_callback

        world, samples = MPI.COMM_WORLD, []

        def receive(readings):
            samples.append(readings)
            if len(samples) == 10:
                Path("ten").touch()

        @perun(sampling_period=0.05)
        def work():
            world.barrier()
            deadline = time.monotonic() + 20
            while world.rank == 0 and not os.path.exists("ten"):
                assert time.monotonic() < deadline, "the samples stopped"
                time.sleep(0.01)

        if world.rank == 1:
            register_live_callback(lambda: receive, "live")
        work()
        """
    )
    site.run(*with_package(*open_mpi(2), sys.executable, script))
    assert stored_run(site, "work").host.ranks == [0, 1]


@pytest.mark.parametrize("launcher", ["mpi", "local"])
def test_four_ipyparallel_engines_make_one_run_of_each_call(site, package, launcher):
    command = (sys.executable, PROGRAMS / "use_engines.py", launcher, package.adding(10))
    variables = {"PATH": f"{site.env['PATH']}:{TOOLS}", "IPYTHONDIR": str(Path(site.env["HOME"]) / ".ipython")}
    said = site.out(*with_package(*off_the_network(*NOTHING_OUTLIVES_IT), *command), env=variables, timeout=240)
    assert [len(set(pids)) for pids in json.loads(said.splitlines()[-1])] == [4, 4]
    runs = stored_app(site, "engines").children
    found = {name: (run.host.ranks, run.round.regions["step"].count, run.round["ENERGY"]) for name, run in runs.items()}
    assert found == dict.fromkeys(("call", "call_1"), ([0, 1, 2, 3], 4, exactly(40)))


def test_a_job_has_the_package_with_no_set_up(site, program):
    script = program("from machine import spend\nfrom perun import perun\nperun()(spend)()")
    assert site.play("--wrap", f"{sys.executable} {script}") == ""
    assert stored_run(site, "spend").round["ENERGY"] == exactly(10)


def test_a_coroutine_is_measured_to_its_end(site, program):
    script = program(
        """
        import asyncio
        from machine import spend
        from stint import monitor, perun

        @monitor()
        def items():
            yield spend()
            yield spend()

        @perun(rounds=2)
        async def work():
            await asyncio.sleep(0)
            return len(list(items()))

        print(asyncio.run(work()))
        """
    )
    assert site.out(*PYTHON, script) == "2"
    for measured in stored_run(site, "work").rounds:
        assert measured["ENERGY"] == exactly(20)
        assert measured.regions["items"].count == 1
        assert measured.regions["items"]["RUNTIME"]["sum"] > measured["RUNTIME"] / 10


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_generator_is_refused(site, program, kind):
    status, message = site.refusal(*PYTHON, program(f"from stint import perun\n@perun\n{kind} items(): yield"))
    assert (status, "cannot measure the generator items" in message) == (1, True)
