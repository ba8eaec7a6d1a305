import html
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from circuit_core.figures import style
from circuit_core.queries.quantities import decimal, percent, size_label
from circuit_core.store.paths import BUNDLE

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def lab(colours, vision):
    rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    x, y, z = np.cbrt(np.clip(linear @ np.transpose(vision), 0, 1) @ TO_XYZ.T / TO_XYZ.sum(1)).T
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], 1)


@pytest.mark.parametrize("vision", VISION)
def test_twenty_clusters_differ_from_each_other_and_from_both_papers(vision):
    colours = [*map(style.cluster_colour, range(20)), *style.PAPER.values()]
    assert pdist(lab(colours, VISION[vision])).min() > 10


def test_figures_and_the_app_have_the_same_paper_and_ink():
    themes = tomllib.loads((BUNDLE / ".streamlit/config.toml").read_text())["theme"]
    for theme in ("light", "dark"):
        assert (themes[theme]["backgroundColor"], themes[theme]["textColor"]) == (style.PAPER[theme], style.INK[theme])


@settings(derandomize=True, max_examples=60)
@given(st.text("<>&$%{}/b;#amp "))
def test_escaped_text_holds_no_markup_and_decodes_to_itself(text):
    escaped = style.escape(text)
    assert not any(markup in escaped for markup in ("<", ">", "$", "%{"))
    assert html.unescape(escaped) == text


def test_numbers():
    assert percent(0.784, (0.741, 0.809)) == "78% (74 to 81)"
    assert [percent(value) for value in (None, float("nan"), -0.001, 0)] == ["–", "–", "0%", "0%"]
    assert decimal(-0.0001) == "0.00"
    assert [size_label(size) for size in (0.001, 0.07, 1.0)] == ["0.1%", "7%", "100%"]
