"""Nothing in a file is dropped, or turned into other text, without a word."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from made_tokenizers import gpt2
from openpyxl import Workbook

from circuit_core.data import limits
from circuit_core.data.encode import encode
from circuit_core.data.files.frames import frame_as_json
from circuit_core.data.readers import read_dataset
from circuit_core.schema.errors import DataError

HEADER = ["clean", "corrupted", "answer", "wrong"]
THEIRS = dict(zip(HEADER, ["Prompt", "Control", "Target", "Foil"], strict=True))
DOGS = ["The dogs", "The dog", "are", "is"]
CATS = ["The cats", "The cat", "are", "is"]


def record(row, header=HEADER):
    return dict(zip(header, row, strict=True))


def as_json(folder, content):
    (folder / "a.json").write_text(json.dumps(content))
    return folder / "a.json"


def as_workbook(folder, edit=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


def splits(dataset):
    return [(example.clean, example.split) for example in dataset]


def pairs(dataset):
    return encode(dataset, gpt2(), context=16).pairs


@pytest.mark.parametrize(
    "row",
    [
        [["<|endoftext|>", "The", " dogs"], ["<|endoftext|>", "The", " dog"], " are", " is"],
        [[464, 6844], [464, 3290], [389], [318]],
        [[50256, 464, 6844], [50256, 464, 3290], "are", "is"],
        ["['The', ' dogs']", "['The', ' dog']", "['are']", "is"],
    ],
)
def test_a_prompt_in_pieces_or_as_ids_equals_its_text(tmp_path, row):
    frame = pd.DataFrame([[np.array(cell) if isinstance(cell, list) else cell for cell in row]], columns=HEADER)
    for source in (as_json(tmp_path, [record(row)]), frame):
        encoded = encode(read_dataset(source), gpt2(), context=16)
        assert [(pair.clean, pair.corrupted, pair.answers, pair.wrong) for pair in encoded.pairs] == [
            ((50256, 464, 6844), (50256, 464, 3290), (389,), (318,))
        ]
        assert encoded.dataset[0].clean.endswith("The dogs")


def test_ids_are_used_as_they_are_even_where_the_tokenizer_would_split_otherwise(tmp_path):
    (pair,) = pairs(read_dataset(as_json(tmp_path, [record([[51, 258, 6844], [51, 258, 3290], "are", "is"])])))
    assert pair.clean == (50256, 51, 258, 6844)


@pytest.mark.parametrize(
    ("prompt", "fault"),
    [
        (["The", "dogs"], "no spaces between"),
        (["The", "Ġdogs"], "tokenizer's own spelling"),
        ([{"role": "user", "content": "Hi"}], "is not text"),
        ([464, 6844], "one prompt is given as token ids"),
    ],
)
def test_a_list_that_spells_no_prompt_is_refused(tmp_path, prompt, fault):
    assert fault in read_dataset(as_json(tmp_path, [record([prompt, *DOGS[1:]])]))[0].fault


def test_lists_sheets_and_files_named_for_splits_are_all_read(tmp_path):
    expected, header = [("The dogs", "train"), ("The cats", "test")], list(THEIRS.values())
    lists = {"train": [record(DOGS, header)], "test": {"rows": [record(CATS, header)]}}
    assert splits(read_dataset(as_json(tmp_path, lists), columns=THEIRS)) == expected
    book = as_workbook(tmp_path, notes=[["Made by"], ["me"]], Train=[header, DOGS], test=[header, CATS])
    assert splits(read_dataset(book, columns=THEIRS)) == expected
    (folder := tmp_path / "folder").mkdir()
    for name, row in (("train", DOGS), ("train_2", CATS), ("test-00000-of-00001", DOGS)):
        pd.DataFrame([row], columns=HEADER).to_csv(folder / f"{name}.csv")
    (folder / "README.txt").write_text("About\nthese")
    assert splits(read_dataset(folder)) == [("The dogs", "train"), ("The cats", "train"), ("The dogs", "test")]


def test_a_part_that_cannot_be_placed_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"several lists \(easy, hard\)"):
        read_dataset(as_json(tmp_path, {"easy": [record(DOGS)], "hard": [record(CATS)]}))
    with pytest.raises(DataError, match=r"\(test\) has no column for clean"):
        read_dataset(as_workbook(tmp_path, train=[HEADER, DOGS], test=[list(THEIRS.values()), CATS]))
    with pytest.raises(DataError, match="hidden sheet 'b'"):
        hide = lambda book: setattr(book["b"], "sheet_state", "hidden")  # noqa: E731
        read_dataset(as_workbook(tmp_path, hide, a=[HEADER, DOGS], b=[HEADER, CATS]))
    (tmp_path / "a.json").write_text('[{"clean": "a", "clean": "b"}]')
    with pytest.raises(DataError, match="'clean' twice"):
        read_dataset(tmp_path / "a.json")


@pytest.mark.parametrize(("name", "message"), [("more.csv", "gives it no split"), ("test.csv.gz", "cannot be read")])
def test_a_folders_other_examples_are_not_passed_over(tmp_path, name, message):
    for each in ("train.csv", name):
        pd.DataFrame([DOGS], columns=HEADER).to_csv(tmp_path / each)
    with pytest.raises(DataError, match=message):
        read_dataset(tmp_path)


def test_a_row_that_contradicts_its_files_split_is_refused(tmp_path):
    pd.DataFrame([DOGS, CATS], columns=HEADER).assign(split=["train", "test"]).to_csv(tmp_path / "train.csv")
    assert [bool(example.fault) for example in read_dataset(tmp_path)] == [False, True]


def test_merged_cells_and_line_breaks_read_as_they_are_shown(tmp_path):
    def merge(book):
        for cells in ("A1:E1", "E3:E5"):
            book["a"].merge_cells(cells)

    rows = [["Title"], [*HEADER, "split"], [*DOGS, "test"], [], CATS, ["Q_x000D_\nA", *DOGS[1:]]]
    found = splits(read_dataset(as_workbook(tmp_path, merge, a=rows)))
    assert found == [("The dogs", "test"), ("The cats", "test"), ("Q\nA", None)]


@pytest.mark.parametrize(
    ("value", "shown"),
    [(datetime.date(2024, 1, 2), "d-mmm"), (0.5, "0%"), (5, '"$"0'), (True, "General"), ("#NAME?", "General")],
)
def test_a_cell_that_excel_changed_faults_its_row_only_where_it_is_read(tmp_path, value, shown):
    def restyle(book):
        book["a"]["C2"].number_format = book["a"]["E3"].number_format = shown

    rows = [[*HEADER, "note"], ["a", "b", value, "c"], [*DOGS, value]]
    changed, noted = read_dataset(as_workbook(tmp_path, restyle, a=rows))
    assert ("Excel" in changed.fault, noted.fault) == (True, None)


def test_a_formula_without_a_saved_value_is_refused(tmp_path):
    with pytest.raises(DataError, match="row 2: split is a formula whose value was never saved"):
        read_dataset(as_workbook(tmp_path, a=[[*HEADER, "split"], [*DOGS, '=IF(1,"test","train")']]))


def test_an_unnamed_column_of_text_is_kept(tmp_path):
    frame = pd.DataFrame([DOGS], columns=HEADER, index=["first"])
    frame.to_csv(tmp_path / "a.csv")
    for source in (frame, tmp_path / "a.csv"):
        assert read_dataset(source)[0].columns == {"unnamed column 1": "first"}


def test_numpys_list_of_marks_is_two_answers():
    assert read_dataset(pd.DataFrame([["a", "b", "['!' '?']", "c"]], columns=HEADER))[0].answers == ("!", "?")


def test_a_column_that_only_shares_our_name_can_be_an_ordinary_one():
    frame = pd.DataFrame([DOGS], columns=HEADER).assign(split="left", metric="accuracy")
    assert 'columns = {split = ""}' in read_dataset(frame)[0].fault
    (example,) = read_dataset(frame, columns={"split": "", "metric": ""})
    assert (example.fault, example.split, example.columns) == (None, None, {"split": "left", "metric": "accuracy"})


def test_a_label_that_is_a_class_does_not_judge_the_ids():
    frame = pd.DataFrame([["Mary saw", "Peter saw", 673, 339]], columns=[*HEADER[:2], "correct_idx", "incorrect_idx"])
    assert len(pairs(read_dataset(frame.assign(label=0)))) == 1
    with pytest.raises(DataError, match='label = ""'):
        pairs(read_dataset(frame.assign(label="female")))
    assert len(pairs(read_dataset(frame.assign(label="female"), columns={"label": ""}))) == 1


def test_a_frame_of_mixed_types_is_saved_as_the_same_examples(tmp_path):
    rows = [["a", "b", 7, ["x", "y"], 0.5], [None] * 5, [[464], [465], [3], "z", "text"], ["c", "d", True, "z", {1: 2}]]
    frame = pd.DataFrame(rows, columns=[*HEADER, 3]).set_index("corrupted")
    (tmp_path / "data.json").write_bytes(frame_as_json(frame))
    saved = read_dataset(tmp_path / "data.json")
    assert (saved, [example.origin.row for example in saved]) == (read_dataset(frame), [1, 3, 4])


@pytest.mark.parametrize("categorical", [False, True])
def test_parquet_is_measured_with_its_repeated_values_unpacked(tmp_path, monkeypatch, categorical):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2_000_000)
    column = pa.DictionaryArray.from_arrays(np.zeros(5000, dtype=np.int32), ["word " * 2000])
    pq.write_table(pa.table(dict.fromkeys(HEADER, column)), tmp_path / "a.parquet", store_schema=categorical)
    with pytest.raises(DataError, match="more than 2 MB unpacked"):
        read_dataset(tmp_path / "a.parquet")


def test_json_with_a_new_key_on_each_row_is_refused(tmp_path):
    with pytest.raises(DataError, match="5,004 columns or keys"):
        read_dataset(as_json(tmp_path, [record(DOGS) | {f"note {n}": 1} for n in range(5000)]))
