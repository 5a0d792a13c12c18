"""Our HTML pages in a real browser, which is kept from calling home."""

import contextlib
import shutil

import pytest
from harness import require
from selenium import webdriver
from selenium.webdriver.common.by import By

QUIET = (
    "headless no-sandbox disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync"
)
MARKUP = "<img src=x onerror=alert(1)>&amp;\"'"


@contextlib.contextmanager
def start_chromium(folder):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    require(chromium and driver, "Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in [*QUIET.split(), f"user-data-dir={folder}"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_OFFLINE", "true")
        patch.setenv("SE_AVOID_STATS", "true")
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
            yield chrome


def open_page(browser, path, width=1200, scheme="light"):
    size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )
    browser.get(f"file://{path}")
    # A fetch that the page's policy blocks is logged.
    assert browser.get_log("browser") == []


def texts(browser, selector):
    return [" ".join(element.text.split()) for element in browser.find_elements(By.CSS_SELECTOR, selector)]
