"""The report in a real browser. pytest runs it only by name, as `.ci/extended browser` does."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from reference import curves

from ogive._cli import main

MARKUP = "<img src=x onerror=alert(1)></p></table>" + "long" * 15
IMAGES = "images => images.map(own => [own.naturalWidth, own.getBoundingClientRect().width])"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module", params=["numbers", "classes", "curve"])
def report(request, tmp_path_factory):
    X, Y = curves(80)
    frame = pd.DataFrame(X).add_prefix("x").rename(columns={"x0": MARKUP})
    frame["y"] = X[:, 0] * (1 + X[:, 1])
    if request.param == "classes":
        frame["y"] = np.array(["low", MARKUP, "high"])[pd.qcut(frame.y, 3, labels=False)]
    elif request.param == "curve":
        frame = frame.drop(columns="y").join(pd.DataFrame(Y).add_prefix("y"))
    frame.to_csv(table := tmp_path_factory.mktemp("report") / "t.csv", index=False)
    assert main(["report", str(table), "--target", "y*", "--effort", "fast", "--folds", "2"]) == 0
    return table.with_suffix(".html").as_uri()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_fits_the_screen_and_runs_and_fetches_nothing(browser, report, width):
    page, events = browser.new_page(viewport={"width": width, "height": 740}, offline=True), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: events.append(dialog.message) or dialog.dismiss())
    page.goto(report)
    assert page.locator(".verdict strong").bounding_box()["y"] < 740
    assert not page.get_by_text("Members chosen").is_visible()
    while (closed := page.locator("details:not([open]) > summary")).count():
        closed.first.click()
    assert page.get_by_text("Members chosen").is_visible()

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    images = page.locator("img").evaluate_all(IMAGES)
    assert len(images) > 5
    assert all(pixels and 300 < shown <= width for pixels, shown in images)
    assert MARKUP in page.inner_text("body")
    assert events == [report]
