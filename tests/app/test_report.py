"""The HTML report and the images, in real Chromium with no network."""

import struct
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from benchmarks.synthetic_run import synthetic_run
from circuit_core.figures.export import export_run
from circuit_core.graph.graph import Graph
from circuit_core.reports.findings import finding
from circuit_core.reports.outline import WIDTH
from circuit_core.store import notes
from circuit_core.store.library import open_named

TYPED = "</script><b>$x$</b> *a* =1+1 {{ 7 }}"


@pytest.fixture(autouse=True)
def _same_store(tmp_path, monkeypatch):
    """These tests need no server, and their notes must not reach the shared one."""
    monkeypatch.setenv("DCD_HOME", str(tmp_path / "store"))


@pytest.mark.parametrize("name", ["demo/all-tasks", "demo/ioi-variants", "demo/mixture"])
def test_the_report_works_offline_and_keeps_text_as_typed(new_tab, tmp_path, name):
    run = open_named(name)
    notes.name_cluster(run, 0, TYPED)
    notes.note_cluster(run, 0, TYPED)
    notes.note_node(run, "logits", TYPED)
    (path,) = export_run(run, tmp_path / "out", ["html"])
    page = new_tab("").page
    page.goto(path.as_uri())
    expect(page.locator(".plot:has(.nsewdrag)")).to_have_count(page.locator(".plot").count(), timeout=60_000)
    expect(page.locator(".lead")).to_have_text(finding(run)[0])
    expect(page.locator(".note")).to_have_text(TYPED)
    assert set(notes.cluster_names(run)) <= set(page.locator("h2").all_text_contents())

    page.locator("#circuit-1 .textpoint", has_text="logits").hover(force=True)
    expect(page.locator("#circuit-1 .hovertext")).to_contain_text(TYPED)
    with page.expect_download() as saved:
        page.locator("#circuit-1 [data-title='Save as SVG']").click()
    assert "logits" in "".join(ElementTree.parse(saved.value.path()).getroot().itertext())


def test_images(browser, tmp_path):
    run = synthetic_run("small", 40, Graph(4, 4, 8), k=1)
    paths = {path.name: path for path in export_run(run, tmp_path / "out", ["svg", "png"])}
    assert {"map.svg", "map.png", "heatmap.svg", "circuit-1.png"} <= set(paths)
    assert f"{len(run.circuit())} edges drawn" in "".join(
        ElementTree.parse(paths["circuit-1.svg"]).getroot().itertext()
    )
    assert struct.unpack(">I", paths["circuit-1.png"].read_bytes()[16:20]) == (3 * WIDTH,)
