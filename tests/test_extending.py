"""The edits that docs/extending.md shows are made to a copy of the package, and a study uses all of them."""

import os
import subprocess
import sys

from extended import copy_extended

USE_THEM = """
import numpy as np, transformers
import circuit_core as cc

tokenizer = transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
shape = dict(hidden_size=16, intermediate_size=32, num_hidden_layers=2, num_attention_heads=2, sliding_window=4)
config = transformers.Starcoder2Config(vocab_size=len(tokenizer), initializer_range=0.3, **shape)
transformers.set_seed(0)
model = cc.load_model(transformers.Starcoder2ForCausalLM(config), tokenizer=tokenizer, device="cpu")

# Exchanging the prompts turns gradients on the corrupted run into EAP's, and the differences into their negatives.
prompts = "So the opposite of hot is", "So the opposite of big is"
ours = cc.attribute(model, cc.Example(*prompts, "cold", "small"), "eap-corrupted")
exchanged = cc.attribute(model, cc.Example(*prompts[::-1], "cold", "small"), "eap")
assert np.abs(ours).max() > 0.01 and np.allclose(ours, -exchanged, atol=1e-5)

study = {
    "kind": "cross-dataset",
    "data": {"sources": ["opposites", "pronoun"], "examples": 20},
    "attribution": {"method": "eap-corrupted"},
    "circuits": {"sizes": [0.05]},
    "refinement": {"sizes": []},
}
run = cc.run_study(study, name="extended", model=model)
train = run.examples.query("task == 'opposites' and split == 'train'")
data = cc.Dataset(map(cc.Example, train.clean, train.corrupted, train.answers, train.wrong))
assert np.allclose(run.scores(0), cc.attribute(model, data, "eap-corrupted").mean(axis=0), atol=1e-5)
"""


def test_a_task_a_method_and_a_family_are_added_as_the_docs_say(tmp_path, store):
    copy_extended(tmp_path)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", USE_THEM], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
