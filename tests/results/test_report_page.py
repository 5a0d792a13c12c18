"""`stint report`: where the page goes, and what a real browser makes of it."""

import numpy as np
import pytest
from browsing import MARKUP, open_page, texts
from harness import GATE
from result_files import REPORTER, refusal, reporter, sample, write_file
from selenium.webdriver.common.by import By


def training(times, hosts=("node0",), **more):
    """Idle at 100 W for the first quarter, and then half its CPUs and all its GPU are busy at 400 W."""
    busy = times > times[-1] / 4

    def levels(idle, working):
        return np.where(busy, working, idle).astype("float32")

    sensors = {
        "package": ("cpu", "W", levels(40, 90)),
        "CPU_USAGE_0": ("cpu", "%", levels(0, 100)),
        "CPU_USAGE_1": ("cpu", "%", levels(0, 0)),
        "dram": ("ram", "W", levels(10, 10)),
        "RAM_USAGE": ("ram", "B", levels(2**30, 2**32)),
        "CUDA:0_POWER": ("gpu", "W", levels(50, 300)),
        "CUDA:0_UTIL": ("gpu", "%", levels(0, 100)),
        "CUDA:0_ENERGY": ("gpu", "W", levels(50, 300)),  # the same energy again
    }
    return {"times": times, "sensors": sensors, "hosts": hosts, **more}


def test_a_files_page_lands_beside_it(tmp_path):
    result = write_file(tmp_path / "app.hdf5")
    assert reporter("report", result).stdout == f"{tmp_path}/app_run.html\n"
    assert reporter("report", "app.hdf5", "-o", "own.html", cwd=tmp_path).stdout == "own.html\n"
    page = reporter("report", "-o-", result).stdout
    assert page == (tmp_path / "app_run.html").read_text() == (tmp_path / "own.html").read_text()


def test_what_cannot_be_reported_is_refused(tmp_path):
    result = write_file(tmp_path / "app.hdf5")
    assert "give one job or result file" in refusal("report", status=2)
    assert "--clusters goes with a job" in refusal("report", "-M", "local", result, status=2)
    assert "would replace" in refusal("report", "-o", result, result)
    assert "No such file" in refusal("report", "-o", tmp_path / "absent/page.html", result)


def test_a_week_stays_small_and_keeps_its_one_spike(tmp_path):
    times = np.arange(7 * 86400 + 1, dtype="float64")
    week = training(times)
    week["sensors"]["package"][2][:] += np.random.default_rng(1).uniform(0, 30, len(times)).astype("float32")
    week["sensors"]["package"][2][400_000] = 777
    page = reporter("report", "-o-", write_file(tmp_path / "app.hdf5", **week)).stdout
    assert len(page) < 60_000
    assert "peak 777 W" in page


def test_jobs_of_every_kind_have_a_page(site):
    def page(job):
        assert site.out(REPORTER, "report", job) == f"stint-{job}.html"
        return site.read(f"stint-{job}.html")

    held = site.submit("--hold", "--array=1-3", "--wrap", "true")
    assert "3 PENDING" in page(held)
    assert "PENDING (JobHeldUser)" in page(f"{held}_2")
    site.run("scontrol", "release", held)
    site.finish(held)
    assert all(f"<td>{held}_{task}</td>" in page(held) for task in (1, 2, 3))
    assert f"Job {held}_2" in page(f"{held}_2")

    job = site.submit("--wrap", f"{GATE}; exit 3")
    site.await_file("started")
    assert "RUNNING" in page(job)
    (site.work / "started").unlink()
    site.run("scontrol", "requeue", job)
    site.await_state(job, "PENDING")
    site.run("scontrol", "update", f"JobId={job}", "StartTime=now")
    site.await_file("started")
    site.open_gate()
    site.finish(job)
    assert "FAILED (exit code 3)" in page(job)
    assert "the job had 1 run before" in page(job)

    assert site.refusal(REPORTER, "report", "999") == (1, "stint report: error: there is no job 999\n")
    assert "neither a job nor a result file" in site.refusal(REPORTER, "report", "train")[1]
    assert site.refusal(REPORTER, "report", f"{job}.0")[0] == 2


def show(browser, result, **looks):
    open_page(browser, reporter("report", result).stdout.strip(), **looks)


@pytest.mark.system
def test_the_browser_shows_figures_curves_and_waste(browser, tmp_path):
    labels = {"stint.energy_source": "mixed", "stint.exit_status": "1", "stint.notes": "First.\nSecond."}
    run = training(np.arange(101, dtype="float32"), attributes=labels, regions={"train": [(25, 50), (75, 100)]})
    show(browser, write_file(tmp_path / "app.hdf5", **run))
    assert texts(browser, ".value")[:3] == ["1 min 40 s", "32.5 kJ", "3.61 g"]
    assert texts(browser, ".tag") == ["exit status 1", "mixed"]
    assert dict(zip(texts(browser, ".waste b"), texts(browser, ".waste strong"), strict=True)) == {
        "Idle CPUs": "62%",
        "Idle GPUs": "25%",
        "Energy while idle": "8%",
        "Energy of failures": "100%",
    }
    assert texts(browser, "figcaption b") == ["Power", "Load", "Memory"]
    assert texts(browser, "#notes li") == ["First.", "Second."]

    # The total rises from the axis label for 100 W to that for 400 W, and spans the plot.
    plot = browser.find_element(By.CSS_SELECTOR, ".plot")
    total = plot.find_element(By.CSS_SELECTOR, ".total .line").rect
    heights = {tick.text: tick.rect["y"] + tick.rect["height"] / 2 for tick in plot.find_elements(By.CLASS_NAME, "y")}
    drawn = (total["y"], total["y"] + total["height"], total["width"])
    assert drawn == pytest.approx((heights["400 W"], heights["100 W"], plot.rect["width"]), abs=2)
    strip, calls = (browser.find_element(By.CSS_SELECTOR, name).rect for name in (".timeline", ".timeline path"))
    assert (calls["x"] - strip["x"]) / strip["width"] == pytest.approx(0.25, abs=0.01)


@pytest.mark.system
def test_the_browser_shows_one_of_peruns_files(browser, tmp_path):
    show(browser, sample("mpi-regions", tmp_path))
    assert texts(browser, ".value")[:2] == ["3.48 s", "306 J"]
    assert texts(browser, "#regions tbody tr") == [
        "step 12 3.60 s 300 ms \u2013 88.0 W",
        "load 4 2.00 s 500 ms \u2013 88.0 W",
    ]
    show(browser, sample("v090-sleep", tmp_path))
    assert texts(browser, ".value") == ["3.01 s", "\u2013", "\u2013"]
    assert texts(browser, "figcaption b") == ["Load", "Memory"]


@pytest.mark.system
def test_names_stay_text_and_fit_a_phone(browser, tmp_path):
    name = MARKUP + "w" * 60
    labels = {"stint.notes": name, "stint.exit_status": name, "post-processing.price_unit": name}
    run = training(np.arange(9.0), [name], app=name, regions={name: [(0, 1)]}, attributes=labels)
    show(browser, write_file(tmp_path / "app.hdf5", **run), width=380)
    assert browser.find_elements(By.CSS_SELECTOR, "img, script") == []
    for selector in ("h1", "summary", "#regions td", "#notes li", ".kind", ".card:last-child .value"):
        assert name in texts(browser, selector)[0]
    assert browser.title.startswith(name)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 380


def luminance(colour):
    channels = np.array([float(part) for part in colour[colour.index("(") + 1 : -1].split(",")[:3]]) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ (
        0.2126,
        0.7152,
        0.0722,
    )


@pytest.mark.system
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_and_curves_stand_out(browser, tmp_path, scheme):
    labels = {"stint.energy_source": "estimated", "stint.exit_status": "1"}
    show(browser, write_file(tmp_path / "app.hdf5", **training(np.arange(9.0), attributes=labels)), scheme=scheme)
    ground = luminance(browser.find_element(By.CLASS_NAME, "card").value_of_css_property("background-color"))
    assert (ground < 0.1) == (scheme == "dark")
    # The contrasts that WCAG asks of text and of graphics.
    for selector, style, least in ((".value, small, .tag, .y", "color", 4.5), (".line", "stroke", 3)):
        colours = {element.value_of_css_property(style) for element in browser.find_elements(By.CSS_SELECTOR, selector)}
        assert len(colours) == 4
        for colour in colours:
            darker, lighter = sorted((ground, luminance(colour)))
            assert (lighter + 0.05) / (darker + 0.05) >= least, colour
