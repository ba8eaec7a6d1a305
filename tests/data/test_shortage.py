"""A study with too few examples says why it has so few."""

import pandas as pd
import pytest

from circuit_core.compute.lazy_model import LazyModel
from circuit_core.schema.config import ModelConfig
from circuit_core.schema.errors import DataError
from circuit_core.schema.sources import DataConfig
from circuit_core.studies.examples import Examples

ROWS = pd.DataFrame({"clean": [f"{n} is" for n in range(40)], "corrupted": [f"{n + 50} is" for n in range(40)]})
ROWS = ROWS.assign(answer="yes", wrong="no")
FEW_WORDS = {"template": "Say {a}:", "slots": {"a": list("bcd")}, "corrupt": "a", "answer": "{a}", "wrong": "{new.a}"}


@pytest.fixture
def load(tiny_model_folder, tmp_path):
    def examples(source, **options):
        if isinstance(source, pd.DataFrame):
            source.to_csv(tmp_path / "a.csv")
            source = str(tmp_path / "a.csv")
        return Examples.load(
            DataConfig(sources=[source], **options), LazyModel(ModelConfig(name=str(tiny_model_folder)))
        )

    return examples


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (ROWS[:10], {}, "only 10 rows, and 60% of them go to the train split. Add examples"),
        (ROWS.assign(split="test"), {}, r"its own splits \(0 train, 0 val, 40 test\)"),
        (ROWS.assign(answer=["yes"] * 5 + [""] * 35), {"skip_invalid": True}, "left out.*\n.*the answer is empty"),
        (FEW_WORDS, {}, "word lists of 'template' allow only"),
        ("pronoun", {"examples": 10}, "Raise `examples`"),
        ("pronoun", {"examples": 30, "held_out": True}, "held_out = true puts every example in the test split"),
    ],
)
def test_the_cause_is_named(load, source, options, cause):
    with pytest.raises(DataError, match=cause) as caught:
        load(source, **options).require("train", 10)
    assert ("Add examples" in str(caught.value)) == ("Add examples" in cause)


def test_rows_tied_by_one_prompt_are_named(load):
    with pytest.raises(DataError, match="40 rows of 'a' have 1 different clean prompts"):
        load(ROWS.assign(clean="99 is")).require("test", 1)


def test_rows_that_the_model_gets_wrong_are_named(load):
    examples = load(ROWS)
    examples.table["correct"] = False
    with pytest.raises(DataError, match="gets the other 24 wrong, and correct_only"):
        examples.correct_only().require("train", 10)
