"""Times the app in Chromium: `python -m benchmarks.app_speed [demo] [10000] [llama] [diagram] [cold]`.

A time runs from the mouse button's release until the script has finished and every chart is painted.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from benchmarks.app_driver import Tab, launch, serve
from benchmarks.synthetic_run import LLAMA_8B, synthetic_run
from circuit_core.queries.diagram.stored import stored_view
from circuit_core.store.library import open_named
from circuit_core.store.paths import BUNDLE, HOME_VARIABLE
from circuit_core.store.run import Run

WINDOW = {"width": 1920, "height": 1080}
CLICKS, ROUNDS, COLD_STARTS = 11, 3, 3
PAGES = ("Faithfulness", "Circuits", "Example", "Overview", "Clusters")
RUNS = {
    "demo": lambda: open_named("demo/all-tasks"),
    "10000": lambda: synthetic_run("ten-thousand", 10_000),
    "llama": lambda: synthetic_run("llama-shaped", graph=LLAMA_8B),
}
_ANSWERED = """(part, kind) => new Promise((done) => {
  const start = performance.now();
  part.dispatchEvent(new MouseEvent(kind, { bubbles: true }));
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
})"""
TRIVIAL_APP = """
import plotly.graph_objects as go
import streamlit as st

st.plotly_chart(go.Figure(go.Scatter(y=[1, 3, 2])))
"""


def report(what: str, seconds: list[float]) -> None:
    print(f"  {what:<24} median {1000 * median(seconds):5.0f} ms, slowest {1000 * max(seconds):5.0f} ms")


def time_browsing(browser: Browser, store: Path, run: Run) -> None:
    print(f"{run.name}: {len(run.examples):,} examples, {run.graph.n_edges:,} edges")
    with serve(store) as address, browser.new_page(viewport=WINDOW) as page:
        tab = Tab(page, address)
        tab.open("clusters", run=run.name)
        points = run.examples.sample(CLICKS, random_state=0)
        report("click on the map", [tab.click_chart("map", point.x, point.y) for point in points.itertuples()])
        rounds = [[tab.go(title) for title in PAGES] for _ in range(ROUNDS)]
        for title, seconds in zip(PAGES, zip(*rounds, strict=True), strict=True):
            report(f"change to {title}", list(seconds))
        if problems := tab.problems():
            raise RuntimeError(problems)


def time_diagram(browser: Browser, store: Path, run: Run) -> None:
    """At its largest size, from the browser's event until the next frame has been painted."""
    largest = max(size.edges for size in stored_view(run).group.diagram.result.sizes)
    print(f"the diagram of {run.name}, with {largest} edges")
    with serve(store) as address, browser.new_page(viewport=WINDOW) as page:
        Tab(page, address).open("circuits", run=run.name, drawn=largest)
        times: dict[str, list[float]] = {"pointing": [], "selecting": [], "opening or closing": []}
        for place in list(range(page.locator(".diagram .box").count())) * ROUNDS:
            for seconds, kind in zip(times.values(), ("pointermove", "click", "dblclick"), strict=True):
                seconds.append(page.locator(".diagram .box").nth(place).evaluate(_ANSWERED, kind) / 1000)
        for what, seconds in times.items():
            report(what, seconds)


def first_chart(browser: Browser, store: Path, script: Path) -> float:
    """Seconds from starting the server until a browser with an empty cache shows a chart's points."""
    with browser.new_page(viewport=WINDOW) as page:
        start = time.perf_counter()
        with serve(store, script) as address:
            page.goto(address)
            page.wait_for_function("document.querySelector('.js-plotly-plot .point')")
            return time.perf_counter() - start


def time_cold_start(browser: Browser, store: Path) -> None:
    trivial = store / "trivial.py"
    trivial.write_text(TRIVIAL_APP)
    pairs = [[first_chart(browser, store, app) for app in (BUNDLE / "app.py", trivial)] for _ in range(COLD_STARTS)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    print(f"cold start: {ours:.2f} s, against {theirs:.2f} s for one trivial chart: {ours / theirs:.2f} times")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright, launch(playwright) as browser:
        os.environ[HOME_VARIABLE] = folder
        for case in sys.argv[1:] or [*RUNS, "diagram", "cold"]:
            if case == "cold":
                time_cold_start(browser, Path(folder))
            elif case == "diagram":
                time_diagram(browser, Path(folder), RUNS["demo"]())
            else:
                time_browsing(browser, Path(folder), RUNS[case]())


if __name__ == "__main__":
    main()
