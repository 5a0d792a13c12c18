"""`stint usage --format html`, in a real browser."""

import pytest
from browsing import MARKUP, open_page, texts
from histories import DAY, JANUARY, report, run, sweep, without_lingering
from selenium.webdriver.common.by import By


def show(browser, site, *options, **looks):
    report(site, "-o", "usage.html", *options)
    open_page(browser, site.work / "usage.html", **looks)


def test_years_of_sweeps_make_a_small_page(cloud, azure):
    azure.write_history([sweep(f"HD_{number}", 2, JANUARY - number * 4 * DAY) for number in range(300)])
    page = report(cloud, "--by", "day", "--format", "html").stdout
    assert ("Cost by month" in page, "20 of the 300 that used nodes" in page, len(page) < 100_000) == (True,) * 3


@pytest.mark.system
def test_the_browser_shows_costs_over_time_and_the_dearest_sweeps(browser, cloud, azure):
    without_lingering(azure)
    azure.write_history(
        [
            sweep("small", compute="hbv2"),
            run("small_0", hours=2.5, parent="small"),
            sweep("large", compute="hbv2"),
            run("large_0", JANUARY + 2 * DAY, 7.5, parent="large"),
            run("large_1", JANUARY + 2 * DAY, 2.5, parent="large", status="Failed"),
        ]
    )
    show(browser, cloud, "--sweeps")
    assert texts(browser, ".value") == ["$45.00", "12.5", "6.12 kWh", "2.76 kg"]
    assert texts(browser, ".tag") == ["estimated", "estimated"]
    assert (texts(browser, ".waste b"), texts(browser, ".waste strong")) == (["Failed work"], ["20%"])
    assert texts(browser, "figcaption b") == ["Cost by day", "Energy by day"]
    assert texts(browser, "#most-expensive-sweeps tbody tr") == [
        "other-work / large 2 10.0 $36.00 $9.00 $0.00 $0.00 4.90 kWh",
        "other-work / small 1 2.50 $9.00 $0.00 $0.00 $0.00 1.22 kWh",
    ]
    long, short = (bar.rect["width"] for bar in browser.find_elements(By.CSS_SELECTOR, "td .bar i"))
    assert short / long == pytest.approx(0.25, abs=0.01)

    # Each bar stands over its day, and reaches its amount on the axis.
    plot = browser.find_element(By.CLASS_NAME, "plot")
    levels = {tick.text: tick.rect["y"] + tick.rect["height"] / 2 for tick in plot.find_elements(By.CLASS_NAME, "y")}
    days = {tick.text: tick.rect["x"] + tick.rect["width"] / 2 for tick in plot.find_elements(By.CLASS_NAME, "x")}
    dollar = (levels["0"] - levels["$40"]) / 40
    bars = [bar.rect for bar in plot.find_elements(By.TAG_NAME, "rect")]
    expected = [("2024-01-10", 0, 9), ("2024-01-12", 0, 27), ("2024-01-12", 27, 36)]
    for bar, (day, bottom, top) in zip(bars, expected, strict=True):
        drawn = (bar["x"] + bar["width"] / 2, bar["y"] + bar["height"], bar["y"])
        assert drawn == pytest.approx((days[day], levels["0"] - bottom * dollar, levels["0"] - top * dollar), abs=2)


@pytest.mark.system
def test_names_stay_text_and_fit_a_phone(browser, cloud, azure):
    name = MARKUP + "w" * 60
    azure.write_history([sweep(name, experiment=name), run("trial", parent=name, record={"target": name})])
    show(browser, cloud, "--by", "experiment", "-e", name, width=380)
    assert browser.find_elements(By.CSS_SELECTOR, "img, script") == []
    for selector in ("#most-expensive-sweeps td", "#by-experiment td", "#notes", "dl"):
        assert name in texts(browser, selector)[0]
    assert (texts(browser, ".value")[0], texts(browser, "figcaption b")) == ("?", ["Node time by day"])
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 380
