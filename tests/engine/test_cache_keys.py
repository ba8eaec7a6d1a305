"""A cached result is used again exactly when the same code would compute it from the same things."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from tiny_models import random_pairs, tiny_model

import circuit_core as cc
from circuit_core.compute.keys import key_of
from circuit_core.compute.lazy_model import LazyModel
from circuit_core.compute.source_code import code_digest
from circuit_core.compute.workbench import Workbench
from circuit_core.engine.attribution.methods import attribute_pairs
from circuit_core.schema.config import ModelConfig

PAIRS = random_pairs(4)
KINDS = {
    "eap": "engine.attribution.gradients",
    "exact": "engine.attribution.exact",
    "evaluation": "engine.evaluation",
    "probes": "engine.probes",
    "refinement": "engine.refinement",
    "loading": "engine.models.loading",
}


def cached_scores(model):
    return Workbench(LazyModel(ModelConfig(), model)).scores(PAIRS, [np.arange(4)], "eap-ig", 2)


def values(scores):
    return next(scores.blocks())[1]


def digests_after(folder, edits):
    """Of each kind of result, in a new process, on a copy of the package with text added to some files."""
    package = shutil.copytree(Path(cc.__file__).parent, folder / "circuit_core")
    for file, text in edits.items():
        (package / file).write_text((package / file).read_text() + text)
    script = (
        "import json; from circuit_core.compute.source_code import code_digest as digest\n"
        f"print(json.dumps({{kind: digest('circuit_core.' + module) for kind, module in {KINDS}.items()}}))"
    )
    return json.loads(subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True).stdout)


@pytest.fixture(scope="module")
def unedited(tmp_path_factory):
    return digests_after(tmp_path_factory.mktemp("package"), {})


CODE = "\nADDED = 1\n"
ELSEWHERE = ["engine/api.py", "schema/results.py", "schema/config.py", "schema/attribution.py", "analysis/measures.py"]


@pytest.mark.parametrize(
    ("edits", "discarded"),
    [
        (dict.fromkeys([*ELSEWHERE, "data/readers.py", "data/examples.py", "reports/notebook.py"], CODE), set()),
        ({"engine/runtime/forward.py": '\n# A comment.\n"""Prose."""\n'}, set()),
        ({"engine/refinement.py": CODE}, {"refinement"}),
        ({"engine/attribution/exact.py": CODE}, {"exact"}),
        ({"engine/models/linear.py": CODE}, set(KINDS)),
    ],
)
def test_an_edit_discards_only_what_the_edited_code_computes(tmp_path, unedited, edits, discarded):
    edited = digests_after(tmp_path, edits)
    assert {kind for kind in KINDS if edited[kind] != unedited[kind]} == discarded


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module of a new package, dated before this process began unless `now`, and returns its name."""
    package = tmp_path / tmp_path.name
    package.mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    dates = iter(range(1, 100))

    def write(name, text, now=False):
        (package / f"{name}.py").write_text(text)
        date = time.time() if now else next(dates)
        os.utime(package / f"{name}.py", (date, date))
        importlib.invalidate_caches()
        return f"{package.name}.{name}"

    write("__init__", "")
    return write


@pytest.mark.parametrize(
    ("line", "followed"),
    [
        ("from . import helper", True),
        ("from .helper import VALUE", True),
        ("import {helper}", True),
        ("def late():\n    from {helper} import VALUE", True),
        ("if TYPE_CHECKING:\n    from {helper} import VALUE", False),
    ],
)
def test_every_form_of_import_is_followed(module, line, followed):
    main = module("main", line.format(helper=module("helper", "VALUE = 1")))
    before = code_digest(main)
    module("helper", "VALUE = 2")
    assert (code_digest(main) != before) == followed


def test_code_edited_under_a_running_process_shares_no_key(module):
    new = code_digest(module("main", "VALUE = 2"))
    old = code_digest(module("main", "VALUE = 1"))
    assert code_digest(module("main", "VALUE = 1  # only a comment", now=True)) == old
    assert code_digest(module("main", "VALUE = 2", now=True)) not in (old, new)


def test_a_key_sees_all_of_its_arguments():
    graph, long = cc.load_model(tiny_model("gpt2")).graph, np.zeros(5000)
    changed = long.copy()
    changed[2500] = 1
    one, other = (cc.Circuit.from_edges(graph, name) for name in ("m0->m1", "m0->m2"))
    parts = [[long], [changed], [long.astype("f")], [one], [other], PAIRS, PAIRS[::-1], {"seed": 1}, {"steps": 1}]
    assert len({key_of(part) for part in parts}) == len(parts)
    assert key_of(one) == key_of(cc.top_edges(graph, one.mask * 2.0, 1 / graph.n_edges, connected=False))
    for opaque in (object(), lambda: 1):
        with pytest.raises(TypeError, match="cache key"):
            key_of(opaque)


def test_a_chunks_key_follows_its_method_precision_and_model(store):
    def key(model, method="eap-ig", steps=2):
        bench = Workbench(LazyModel(ModelConfig(), model))
        return bench.score_chunks(PAIRS, [np.arange(4)], method, steps).parts[0][1].key

    model = cc.load_model(tiny_model("gpt2"))
    others = cc.load_model(tiny_model("gpt2", seed=1)), cc.load_model(tiny_model("gpt2"), dtype="bfloat16")
    keys = [key(model), key(model, steps=3), key(model, "eap"), key(model, steps=1), *map(key, others)]
    assert key(cc.load_model(tiny_model("gpt2"))) == keys[0] and key(model, "eap", 9) == keys[2]
    try:
        torch.backends.cuda.matmul.fp32_precision = "tf32"
        assert len({*keys, key(model)}) == 7
    finally:
        torch.backends.cuda.matmul.fp32_precision = "none"


@pytest.mark.parametrize("family", ["gpt2", "llama3"])
def test_editing_a_model_after_loading_changes_nothing(store, family):
    mine = tiny_model(family)
    model = cc.load_model(mine)
    for tensor in [*mine.parameters(), *mine.buffers()]:
        tensor.data.mul_(1.5)
    for part in mine.modules():
        part.register_forward_hook(lambda module, inputs, output: 1 / 0)
    found, fresh = values(cached_scores(model)), cc.load_model(tiny_model(family))
    np.testing.assert_array_equal(found, attribute_pairs(fresh, PAIRS, "eap-ig", 2).scores)

    edited = tiny_model(family)
    edited.get_input_embeddings().weight.data.mul_(1.5)
    assert not np.allclose(values(cached_scores(cc.load_model(edited))), found, atol=1e-3)


def test_writing_over_a_models_file_changes_nothing(tmp_path):
    tiny_model("llama3").save_pretrained(tmp_path)
    model = cc.load_model(tmp_path, tokenizer=transformers.PreTrainedTokenizerBase)
    before, weights = attribute_pairs(model, PAIRS, "eap").scores, tmp_path / "model.safetensors"
    with weights.open("r+b") as file:
        file.seek(weights.stat().st_size // 2)
        file.write(bytes(weights.stat().st_size // 2))
    np.testing.assert_array_equal(attribute_pairs(model, PAIRS, "eap").scores, before)
