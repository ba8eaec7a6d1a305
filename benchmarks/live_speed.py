"""Times the Live page with the model loaded, offline: `python -m benchmarks.live_speed [RUN]`.

Each pair is one of the run's held-out examples, typed in and computed afresh. In the browser, a time runs from the
click until every chart is painted.
"""

import os
import sys

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.app_driver import Tab, launch, serve
from benchmarks.app_speed import WINDOW, report
from circuit_core.store.library import open_named
from circuit_core.store.paths import home
from pages.widgets.live.form import stored_pair

PAIRS = 9
FIELDS = {"Clean prompt": "clean", "Corrupted prompt": "corrupted", "Answer": "answer", "Wrong answer": "wrong"}


def main() -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    run = open_named(sys.argv[1] if len(sys.argv) > 1 else "demo/all-tasks")
    first, *rows = np.random.default_rng(0).permutation(run.held_out)[: PAIRS + 1]
    print(f"{run.name}: {len(run.methods[run.main_method].circuits)} circuits, {len(run.examples):,} examples")
    with serve(home()) as address, sync_playwright() as playwright, launch(playwright) as browser:
        tab = Tab(browser.new_page(viewport=WINDOW), address)
        tab.page.set_default_timeout(120_000)
        tab.open("live", run=run.name, example=first)
        send = tab.page.get_by_role("button", name="try it")
        report("load the model and try", [tab.click(send)])
        seconds = []
        for row in rows:
            typed = stored_pair(run, row)
            for label, name in FIELDS.items():
                tab.page.get_by_role("textbox", name=label, exact=True).fill(getattr(typed, name))
            seconds.append(tab.click(send))
            if tab.problems() or tab.query["clean"] != typed.clean:
                raise RuntimeError(f"Example {row} was not measured: {tab.problems()}")
        report("place and measure a pair", seconds)
        tab.click(tab.page.get_by_text("Switch off", exact=True))
        nodes = tab.plot("switchboard").evaluate(
            "(plot) => plot._fullData.filter((t) => t.name === 'nodes').flatMap((t) => t.x.map((x, i) => [x, t.y[i]]))"
        )
        report("switch a node off", [tab.click_chart("switchboard", x, y) for x, y in nodes[-4:-1]])
        report("check 20 edges exactly", [tab.click(tab.page.get_by_text("Exact check"))])


if __name__ == "__main__":
    main()
