"""Regions marked in Python: how calls pair, and what they are charged."""

import sys
import textwrap

import numpy as np
import pytest
from runs import MONITOR, exactly, monitor, python_file, stored_run, text_report, with_package

PRELUDE = "import os, time\nfrom time import sleep\nfrom stint import monitor\n"

pytestmark = pytest.mark.usefixtures("steady")


def script(site, text):
    return python_file(site, PRELUDE + textwrap.dedent(text))


def regions_of(site, text, *flags, **options):
    return monitor(site, *flags, script(site, text), **options).round.regions


def lengths(region):
    calls = np.concatenate(list(region.calls.values()))
    return calls[:, 1] - calls[:, 0]


def covered(region):
    """The seconds for which at least one call was open."""
    total = reached = 0
    for entry, leave in sorted(map(tuple, region.calls[0])):
        total += max(0, leave - max(entry, reached))
        reached = max(reached, leave)
    return total


def contains(outer, inner):
    return outer[0] <= inner[0] <= inner[1] <= outer[1]


def test_a_region_has_the_time_that_it_saw_and_the_energy_of_that_time(site):
    text = """
        @monitor()
        def load():
            began = time.monotonic()
            sleep(0.2)
            return time.monotonic() - began

        began = time.monotonic()
        print(load(), time.monotonic() - began)
        """
    inside, outside = map(float, site.out(*MONITOR, script(site, text)).split())
    used = stored_run(site).round
    load = used.regions["load"]
    assert inside - 1e-5 <= load["RUNTIME"]["sum"] <= outside + 1e-5
    assert contains((0, used["RUNTIME"]), load.calls[0][0])
    assert (load["POWER"]["mean"], load["ENERGY"]["sum"]) == pytest.approx((100, 100 * lengths(load)[0]), rel=1e-3)
    assert 0 <= load["CPU_UTIL"]["mean"] <= 100
    assert load["DRAM_MEM"]["mean"] == pytest.approx(used["DRAM_MEM"], rel=0.5)
    assert "Monitored Functions" in text_report(site)


def test_energy_goes_to_the_region_that_used_it_even_at_a_long_period(site, package):
    text = f"""
        for name, line in ("light", {package.adding(10)!r}), ("heavy", {package.adding(300)!r}), ("idle", ":"):
            with monitor(name):
                sleep(0.4)
                os.system(line)
                sleep(0.4)
        """
    regions = regions_of(site, text, "--sampling_period", 60)
    found = {name: region["ENERGY"]["sum"] for name, region in regions.items()}
    assert found == pytest.approx({"light": 10, "heavy": 300, "idle": 0}, abs=1e-3)
    assert stored_run(site).round["ENERGY"] == exactly(310)


def test_functions_methods_and_blocks_keep_their_meaning(site):
    text = """
        import inspect

        class Model:
            @monitor()
            def fit(self, a, *, b=2):
                "Its own words."
                return a * b

            @staticmethod
            @monitor(region_name="named")
            def helper():
                return "helped"

        with monitor("block"):
            print(Model().fit(3, b=5), Model.helper(), Model.fit.__doc__, inspect.signature(Model().fit))
        """
    assert site.out(*MONITOR, script(site, text)) == "15 helped Its own words. (a, *, b=2)"
    assert list(stored_run(site).round.regions) == ["block", "fit", "named"]


def test_a_marked_function_can_be_pickled(site):
    text = """
        import pickle

        @monitor()
        def work(): ...

        pickle.loads(pickle.dumps(work))()
        """
    assert regions_of(site, text)["work"].count == 1


def test_nested_regions_are_each_charged_in_full(site):
    text = """
        with monitor("outer"):
            for _ in range(3):
                with monitor("inner"):
                    sleep(0.03)
                sleep(0.01)
        """
    regions = regions_of(site, text)
    outer, inner = regions["outer"], regions["inner"]
    assert [contains(outer.calls[0][0], call) for call in inner.calls[0]] == [True] * 3
    for region in (outer, inner):
        assert region["ENERGY"]["sum"] == pytest.approx(100 * lengths(region).sum(), rel=1e-3)
    assert inner["RUNTIME"]["mean"] == pytest.approx(lengths(inner).mean(), rel=1e-3)
    assert (inner.calls_per_rank["mean"], lengths(inner).min() >= 0.0299) == (3, True)


@pytest.mark.parametrize("form", ["decorator", "one context manager"])
def test_recursive_calls_nest_and_share_their_energy(site, form):
    text = f"""
        region = monitor("descend")

        def descend(depth):
            sleep(0.02)
            if depth:
                call(depth - 1)
            sleep(0.02)

        def within(depth):
            with region:
                descend(depth)

        call = {"region(descend)" if form == "decorator" else "within"}
        call(3)
        """
    descend = regions_of(site, text)["descend"]
    calls = sorted(map(tuple, descend.calls[0]))
    assert [contains(calls[depth], calls[depth + 1]) for depth in range(3)] == [True] * 3
    assert descend["ENERGY"]["sum"] == pytest.approx(100 * lengths(descend).max(), rel=1e-3)


def test_calls_that_raise_end_there(site):
    text = """
        @monitor()
        def fail():
            sleep(0.05)
            raise KeyError

        for _ in range(2):
            try:
                with monitor("block"):
                    fail()
            except KeyError:
                monitor("between")(sleep)(0.05)
        """
    regions = regions_of(site, text)
    assert [regions[name].count for name in ("fail", "block", "between")] == [2, 2, 2]
    for name in ("fail", "block"):
        assert all(regions[name].calls[0][:, 1] <= regions["between"].calls[0][:, 0])


# The first call to begin is the first to end, which a stack would pair wrongly.
CROSSING = {
    "threads": """
        from threading import Event, Thread
        first_in, second_in, first_out = Event(), Event(), Event()

        @monitor()
        def work(entered, leave):
            entered.set()
            leave.wait()
            sleep(0.05)

        first = Thread(target=lambda: (work(first_in, second_in), first_out.set()))
        first.start()
        first_in.wait()
        sleep(0.05)
        work(second_in, first_out)
        """,
    "coroutines": """
        import asyncio, inspect

        @monitor()
        async def work(entered, leave):
            entered.set()
            await leave.wait()
            await asyncio.sleep(0.05)
            return "done"

        async def main():
            first_in, second_in, first_out = asyncio.Event(), asyncio.Event(), asyncio.Event()
            first = asyncio.create_task(work(first_in, second_in))
            first.add_done_callback(lambda _: first_out.set())
            await first_in.wait()
            await asyncio.sleep(0.05)
            assert await work(second_in, first_out) == "done"

        assert inspect.iscoroutinefunction(work)
        asyncio.run(main())
        """,
    "blocks in coroutines": """
        import asyncio

        async def work(delay):
            await asyncio.sleep(delay)
            with monitor("work"):
                await asyncio.sleep(0.3)

        async def main():
            await asyncio.gather(work(0), work(0.1))

        asyncio.run(main())
        """,
}


@pytest.mark.parametrize("text", CROSSING.values(), ids=CROSSING)
def test_calls_that_cross_pair_with_their_own_ends_and_share_their_energy(site, text):
    work = regions_of(site, text)["work"]
    first, second = sorted(map(tuple, work.calls[0]))
    assert first[0] < second[0] < first[1] < second[1]
    assert work["ENERGY"]["sum"] == pytest.approx(100 * covered(work), rel=1e-3)
    assert work["POWER"]["mean"] == pytest.approx(100, rel=1e-3)


def test_no_call_of_many_threads_is_lost(site):
    text = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)
        tick = monitor("tick")(int)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: [tick() for _ in range(10_000)], range(8)))
        """
    tick = regions_of(site, text)["tick"]
    assert (tick.count, lengths(tick).min() >= 0) == (80_000, True)


def test_a_forked_child_has_its_own_calls_and_does_not_repeat_those_of_its_parent(site):
    text = """
        monitor("before")(int)()
        with monitor("around"):
            child = os.fork()
            for _ in range(3 if child else 5):
                monitor("both")(int)()
            if child:
                os.wait()
        if not child:
            os._exit(0)
        """
    found = {name: region.count for name, region in regions_of(site, text).items()}
    assert found == {"before": 1, "around": 1, "both": 8}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_workers_of_a_pool_are_recorded(site, method):
    text = f"""
        import multiprocessing

        @monitor()
        def square(number):
            return number * number

        if __name__ == "__main__":
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                assert sum(pool.map(square, range(10))) == 285
        """
    assert regions_of(site, text)["square"].count == 10


def test_python_below_a_monitored_binary_is_recorded(site):
    marked = script(site, "monitor('deep')(int)()")
    assert (
        monitor(site, "-b", "sh", "-c", f"{sys.executable} {marked}; {sys.executable} {marked}")
        .round.regions["deep"]
        .count
        == 2
    )


def test_a_call_that_is_open_at_the_end_ends_then(site):
    used = monitor(site, script(site, "with monitor('open'):\n    sleep(0.05)\n    os._exit(0)")).round
    assert used.regions["open"].calls[0][0][1] == pytest.approx(used["RUNTIME"], abs=1e-4)


def test_the_limit_on_calls_is_kept_and_reported(site):
    tick = regions_of(site, "for _ in range(5000):\n    monitor('tick')(int)()", env={"STINT_REGION_CALLS": "1000"})[
        "tick"
    ]
    assert tick.count == 1000
    assert "STINT_REGION_CALLS" in text_report(site)


def test_any_text_can_name_a_region(site):
    names = ["two words", "größe 作业", "a|b", *(f"name {number}" for number in range(300))]
    assert regions_of(site, f"for name in {names!r}:\n    monitor(name)(int)()").keys() == set(names)


def test_long_names_that_differ_only_at_their_ends_stay_apart(site):
    regions = regions_of(site, "for end in 'abb':\n    monitor('x' * 300 + end)(int)()")
    assert sorted(region.count for region in regions.values()) == [1, 2]


def test_unmonitored_regions_do_nothing(site):
    marked = script(site, "with monitor('block'):\n    print(monitor()(max)(1, 2))")
    done = site.run(*with_package(sys.executable, marked))
    assert (done.stdout, done.stderr, [path.name for path in site.work.iterdir()]) == ("2\n", "", [marked])


def test_the_package_declares_its_types(site):
    look = "import importlib.resources as r; print([(r.files(n) / 'py.typed').is_file() for n in ('stint', 'perun')])"
    assert site.out(*with_package(sys.executable, "-c", look)) == "[True, True]"


def test_an_async_generator_is_timed_to_its_end_and_still_hears_its_consumer(site):
    regions = regions_of(
        site,
        """
        import asyncio

        @monitor
        async def echo():
            try:
                yield (yield "ready")
            except KeyError:
                await asyncio.sleep(0.05)
                yield "caught"

        async def main():
            items = echo()
            heard = [await anext(items), await items.asend("sent"), await items.athrow(KeyError())]
            assert heard + [item async for item in items] == ["ready", "sent", "caught"]

        asyncio.run(main())
        """,
    )
    assert regions["echo"].count == 1
    assert regions["echo"]["RUNTIME"]["sum"] >= 0.04
