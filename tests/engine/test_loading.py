import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from tiny_models import random_pairs, tiny_model

import circuit_core as cc
from circuit_core.compute.lazy_model import LazyModel
from circuit_core.engine.evaluation import evaluate_pairs
from circuit_core.engine.families import FAMILIES
from circuit_core.engine.models import loading
from circuit_core.engine.models.files import find_model
from circuit_core.engine.models.names import hub_names
from circuit_core.engine.models.sizing import Shape
from circuit_core.engine.runtime.batch import shape_of
from circuit_core.schema.config import ModelConfig
from circuit_core.schema.errors import ModelError

DATA = cc.Dataset([cc.Example("Ann and Tom met. Tom saw", "Ann and Tom met. Joe saw", ("Ann",), ("Tom",))])


@pytest.fixture
def folder(tiny_model_folder, tmp_path):
    return shutil.copytree(tiny_model_folder, tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_folder_a_loaded_model_and_a_bridge_agree(folder):
    from transformer_lens.model_bridge import TransformerBridge

    loaded = transformers.AutoModelForCausalLM.from_pretrained(folder).train()
    before = {name: value.clone() for name, value in loaded.state_dict().items()}
    bridge = TransformerBridge.boot_transformers(str(folder), device="cpu")
    expected = cc.attribute(cc.load_model(folder, device="cpu"), DATA)
    for source in (loaded, bridge):
        model = cc.load_model(source, device="cpu")
        assert model.info.name == str(folder)
        np.testing.assert_allclose(cc.attribute(model, DATA), expected, atol=1e-5)
    assert loaded.training and all(p.requires_grad and p.grad is None for p in loaded.parameters())
    assert all(torch.equal(value, before[name]) for name, value in loaded.state_dict().items())


def test_a_model_that_computes_something_else_is_refused():
    edited = tiny_model("llama3")
    edited.model.layers[1].mlp.register_forward_hook(lambda module, inputs, output: output * 1.5)
    with pytest.raises(ModelError, match="logits differ"):
        cc.load_model(edited)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"model_type": "gemma2"}, "gemma2 models normalise or scale"),
        ({"model_type": "granite"}, "granite models normalise or scale"),
        ({"model_type": "bert"}, "architecture is 'bert'"),
        ({"quantization_config": {"bits": 4}}, "quantised"),
        ({"n_layer": 3}, "lack weights"),
    ],
)
def test_unsupported_models_are_refused_with_the_reason(folder, changes, reason):
    edit_config(folder, **changes)
    with pytest.raises(ModelError, match=reason):
        cc.load_model(folder)


def test_a_models_own_code_never_runs(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    edit_config(folder, auto_map={"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"})
    assert cc.load_model(folder).info.family == "gpt2"
    edit_config(folder, model_type="own")
    with pytest.raises(ModelError, match="code of its own"):
        cc.load_model(folder)
    assert not (folder / "ran").exists()


def test_pickled_and_damaged_weights_are_refused(folder):
    weights = folder / "model.safetensors"
    torch.save(safetensors.torch.load(weights.read_bytes()), folder / "pytorch_model.bin")
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(ModelError, match="damaged"):
        cc.load_model(folder)
    weights.unlink()
    with pytest.raises(ModelError, match="pickled ones are never read"):
        cc.load_model(folder)


def test_a_model_too_large_for_memory_is_refused(folder, monkeypatch):
    monkeypatch.setattr(loading, "free_memory", lambda device: 1e6)
    with pytest.raises(ModelError, match=r"too large.*bfloat16"):
        cc.load_model(folder)


def test_mistaken_arguments_list_the_choices(folder):
    for arguments, message in [({"device": "tpu"}, "cpu"), ({"dtype": "float16"}, "float32 or bfloat16")]:
        with pytest.raises(ModelError, match=message):
            cc.load_model(folder, **arguments)
    with pytest.raises(ModelError, match="no model folder"):
        cc.load_model(folder / "missing")


class MockHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(403 if "gated" in self.path else 404)
        self.send_header("X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound")
        self.end_headers()

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("name", "offline", "message"),
    [("lab/gated", "0", "is gated"), ("lab/typo", "0", "Check the spelling"), ("lab/model", "1", "Go online once")],
)
def test_hub_failures_have_their_own_messages(tmp_path, name, offline, message):
    with HTTPServer(("127.0.0.1", 0), MockHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_OFFLINE": offline,
        }
        script = f"from circuit_core.engine.models.files import find_model; find_model({name!r})"
        ended = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | settings, capture_output=True, text=True
        )
        hub.shutdown()
    assert "ModelError" in ended.stderr.splitlines()[-1] and message in ended.stderr.splitlines()[-1]


@pytest.mark.parametrize("family", ["gpt2", "pythia", "qwen3"])
def test_a_config_alone_gives_the_models_shape(family):
    original = tiny_model(family)
    assert Shape.from_config(original.config, FAMILIES[original.config.model_type]) == shape_of(cc.load_model(original))


def test_pythia_70m_is_refused_in_bfloat16_but_not_for_its_rounded_weights():
    with pytest.raises(ModelError, match=r"refused in bfloat16.*float32"):
        cc.load_model("pythia-70m", device="cpu", dtype="bfloat16")
    rounded = transformers.AutoModelForCausalLM.from_pretrained("EleutherAI/pythia-70m", dtype="bfloat16")
    assert cc.load_model(rounded, device="cpu").dtype == torch.float32


def test_large_logits_cost_bfloat16_no_accuracy():
    original = tiny_model("gpt2", tie_word_embeddings=False)
    original.transformer.ln_f.weight.data[0], original.transformer.ln_f.bias.data[0] = 0, 16
    original.lm_head.weight.data[:, 0] = 64  # adds 1,024 to every logit
    exact, rounded = (
        evaluate_pairs(cc.load_model(original, dtype=dtype), random_pairs(8), [], kl=True).kl_corrupted
        for dtype in ("float32", "bfloat16")
    )
    np.testing.assert_allclose(rounded, exact, atol=0.05 * exact.max())


def test_transformer_lens_names_mean_what_they_mean_there():
    from transformer_lens.supported_models import MODEL_ALIASES, get_official_model_name

    aliases = [alias for names in MODEL_ALIASES.values() for alias in names if "/" not in alias]
    assert len(aliases) > 200
    assert [hub_names(alias)[0] for alias in aliases] == [get_official_model_name(alias) for alias in aliases]
    assert find_model("gpt2-small").revision == find_model("openai-community/gpt2").revision
    assert LazyModel(ModelConfig(name="pythia-70m")).info.family == "gpt_neox"
