import csv
import io
import json
import unicodedata

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_tokenizers import gpt2
from openpyxl import Workbook

from circuit_core.data import limits
from circuit_core.data.columns import MissingColumns
from circuit_core.data.encode import encode
from circuit_core.data.examples import Dataset, Example
from circuit_core.data.readers import read_dataset, read_table
from circuit_core.data.sample import sample_csv
from circuit_core.schema.errors import DataError

HEADER = ["clean", "corrupted", "answer", "wrong", "note"]
ROWS = [
    ["Zoë met John, and John saw", "Zoë met John, and Paul saw", "Zoë", '["John", "Paul"]', "Привет"],
    ['He said "the code; is', 'He said "the word; is', "007", "NA", "=1+1"],
    ["The flag is", "The rule is", "true", "None", "1.50"],
]
EXPECTED = Dataset(
    Example(row[0], row[1], (row[2],), wrong, "pairs", "pairs", columns={"note": row[4]})
    for row, wrong in zip(ROWS, [("John", "Paul"), ("NA",), ("None",)], strict=True)
)
FRAME = pd.DataFrame(ROWS, columns=HEADER)
RECORDS = FRAME.to_dict("records")


def delimited(rows, **options):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | options).writerows(rows)
    return file.getvalue()


PLAIN = delimited([HEADER, *ROWS])


@pytest.fixture
def saved(tmp_path):
    def save(content, name="pairs.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


SAVED_AS = {
    "plain": (".csv", PLAIN),
    "byte-order mark": (".csv", PLAIN.encode("utf-8-sig")),
    "Excel's Unicode text": (".txt", delimited([HEADER, *ROWS], delimiter="\t").encode("utf-16")),
    "CRLF": (".csv", PLAIN.replace("\n", "\r\n")),
    "semicolons": (".CSV", "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";")),
    "tabs": (".tsv", delimited([HEADER, *ROWS], delimiter="\t")),
    "header's case": (".csv", delimited([[" Clean", "CORRUPTED ", "Answer", "Wrong Answer", "note"], *ROWS])),
    "blank rows": (".csv", delimited([[], HEADER, [""] * 5, ROWS[0], [], *ROWS[1:], [" "]])),
    "title": (".csv", "My prompts, second try\n\n" + PLAIN),
    "two files joined": (".csv", delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]])),
    "index column": (".csv", FRAME.to_csv()),
    "index saved twice": (".csv", FRAME.rename_axis("Unnamed: 0").reset_index().to_csv()),
    "space after commas": (".csv", delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "')),
    "decomposed accents": (".csv", unicodedata.normalize("NFD", PLAIN)),
    "no-break spaces": (".csv", PLAIN.replace(" ", "\xa0")),
    "stray space": (".csv", PLAIN.replace("The flag", " The flag")),
    "Python list": (".csv", PLAIN.replace('""John"", ""Paul""', "'John', 'Paul'")),
    "NumPy list": (".csv", PLAIN.replace('""John"", ""Paul""', "'John' 'Paul'")),
    "JSON": (".json", json.dumps(RECORDS)),
    "JSON values": (
        ".json",
        json.dumps([RECORDS[0] | {"wrong": ["John", "Paul"]}, RECORDS[1], RECORDS[2] | {"answer": True}]),
    ),
    "JSON by column": (".json", FRAME.to_json()),
    "JSON by row": (".json", FRAME.to_json(orient="index")),
    "JSON as pandas splits it": (".json", FRAME.to_json(orient="split")),
    "JSON with a list of other things": (".json", json.dumps({"authors": [{"name": "A"}], "data": RECORDS})),
    "Parquet with an index": (".parquet", FRAME.set_index("clean").to_parquet()),
    "Parquet whose index repeats a column": (".parquet", FRAME.set_index("clean", drop=False).to_parquet()),
    "JSON in an object": (".json", json.dumps({"version": 1, "data": RECORDS})),
    "JSON Lines": (".jsonl", "\n\n".join(map(json.dumps, RECORDS))),
    "Parquet": (".parquet", FRAME.to_parquet()),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_people_save_them_equal_the_clean_one(saved, way):
    suffix, content = SAVED_AS[way]
    assert read_dataset(saved(content, "pairs" + suffix)) == EXPECTED


def test_a_data_frame_equals_the_file():
    assert read_dataset(FRAME.assign(wrong=[["John", "Paul"], "NA", "None"]), name="pairs") == EXPECTED


def test_a_workbook_is_read_from_the_sheet_with_examples_as_it_is_shown(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("pairs")
    for row in (["My prompts"], [], HEADER, *ROWS):
        sheet.append(row)
    sheet["C5"], sheet["C5"].number_format, sheet["E5"].data_type = 7, "000", "s"
    book.save(tmp_path / "pairs.xlsx")
    dataset = read_dataset(tmp_path / "pairs.xlsx")
    assert (dataset, [example.origin.row for example in dataset]) == (EXPECTED, [4, 5, 6])
    book.copy_worksheet(sheet)
    book.save(tmp_path / "pairs.xlsx")
    with pytest.raises(DataError, match="several sheets"):
        read_dataset(tmp_path / "pairs.xlsx")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.lists(st.text("ab1 ,;\t|\"'\né", max_size=8), min_size=4, max_size=4), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_any_cells_survive_any_delimiter(tmp_path_factory, rows, delimiter):
    rows = [[f"x{row[0]}", *row[1:]] for row in rows]
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_text(delimited([HEADER[:4], *rows], delimiter=delimiter), encoding="utf-8")
    assert read_table(path).to_numpy().tolist() == rows


@pytest.mark.parametrize("wrong", ["[1757, 5]", "[1757    5]", "tensor([1757, 5])", "[np.int64(1757), np.int64(5)]"])
def test_the_dcd_librarys_csv(saved, wrong):
    header = ["", "clean", "corrupted", "correct_idx", "incorrect_idx", "label", "corrupted_labels", "prompt_type"]
    (example,) = read_dataset(saved(delimited([header, [0, "a", "b", "5335.0", wrong, " Mary", "[' Mary']", "ABBA"]])))
    assert (example.answers, example.wrong, example.label) == ((5335,), (1757, 5), (" Mary",))
    assert (example.task, example.variant) == ("pairs", "ABBA")


def test_auto_circuits_answers_are_literal(saved):
    prompt = {"clean": "From 1732 to 17", "corrupt": "From 1701 to 17", "answers": ["45"], "wrong_answers": [" 12"]}
    dataset = read_dataset(saved(json.dumps({"seq_labels": ["a"], "prompts": [prompt]}), "years.json"))
    table = encode(dataset, gpt2(), context=16).table()
    assert (table.answers[0], table.wrong[0]) == (["45"], [" 12"])


def test_optional_columns(saved):
    header = [*HEADER[:4], "Task", "variant", "split", "metric", "literal", "second corrupted"]
    path = saved(delimited([header, ["a", "b", "1", "2", "t", "v", "Validation", "prob_diff", "TRUE", "c"]]))
    expected = Example("a", "b", ("1",), ("2",), "t", "v", "val", "prob-diff", second_corrupted="c", literal=True)
    assert read_dataset(path)[0] == expected


def test_unknown_names_are_offered_and_can_be_mapped(saved):
    path = saved("Trial 3\n" + delimited([["p", "q", "yes", "no", "note"], *ROWS], delimiter=";"))
    with pytest.raises(MissingColumns) as caught:
        read_dataset(path)
    assert caught.value.columns == list(read_table(path).columns) == ["p", "q", "yes", "no", "note"]
    assert read_dataset(path, columns={"clean": "p", "corrupted": "Q", "answer": "yes", "wrong": "no"}) == EXPECTED


def test_a_mapped_column_of_ids_is_read_as_ids(saved):
    path = saved("clean,corrupted,country_idx,other_id\na,b,12,13\n")
    (example,) = read_dataset(path, columns={"answer": "country_idx", "wrong": "other_id"})
    assert (example.answers, example.wrong) == ((12,), (13,))


def test_a_folder_is_one_dataset_with_its_files_splits(saved, tmp_path):
    for name, row in zip(["test.csv", "train.tsv", "validation.csv"], ROWS, strict=True):
        saved(delimited([HEADER, row]), name)
    found = [(example.split, example.clean, example.task) for example in read_dataset(tmp_path)]
    assert found == [(split, ROWS[row][0], tmp_path.name) for split, row in (("train", 1), ("val", 2), ("test", 0))]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("Well, a,b,1,2,train", "more cells than the header"),
        ("a,b,1,2,holdout", "split is 'holdout'"),
        ("a,b,Mary,2,train", "not a token id"),
        ("a,b,16.000,2,train", "not a token id"),
        ('a,b,"16,753",2,train', "one token id or several"),
        ("It’s a,It's b,1,2,train", "curly quote"),
        ("a\0,b,1,2,train", "control character"),
        ('"[1, 2]","[1, 3]",1,2,train', "could be text or a saved list"),
        ('a,b,1,"[""\\ud83d""]",train', "half of a character"),
        ('a,b,1,"[John, Paul]",train', "not a JSON list"),
    ],
)
def test_a_bad_cell_faults_its_own_row_only(saved, row, fault):
    good, bad = read_dataset(saved(f"clean,corrupted,correct_idx,wrong,split\na,b,1,2,test\n\n{row}\n"))
    assert (good.fault, str(bad.origin)) == (None, "pairs.csv, row 4")
    assert fault in bad.fault


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "clean,corrupted,answer,wrong\n", "no rows"),
        ("a.csv", "clean,corrupted,answer,wrong\né,b,c,d".encode("cp1252"), "line 2: the text is not UTF-8"),
        ("a.csv", 'clean,corrupted,answer,wrong\n"a,b,c,d\ne,f,g,h', "row 2: a quotation mark"),
        ("a.csv", "clean,Clean,corrupted,answer,wrong\na,b,c,d,e", "two columns for clean"),
        ("a.csv", "clean,corrupted,answer,wrong,wrong\na,b,c,d,e", "two columns named 'wrong'"),
        ("a.jsonl", '{"clean": "a"}\n{"clean": }', "line 2: this is not valid JSON"),
        ("a.json", "[1, 2]", "list of objects"),
        ("a.json", "3", "list of objects"),
        ("a.json", "null", "list of objects"),
        ("a.parquet", "text", "not a Parquet file"),
        ("a.xlsx", "text", "not an Excel workbook"),
        ("a.xls", "text", "Save it as one of"),
    ],
)
def test_an_unreadable_file_names_the_cause(saved, name, content, message):
    with pytest.raises(DataError, match=message):
        read_dataset(saved(content, name))


@pytest.mark.parametrize("way", ["plain", "JSON", "JSON Lines", "Parquet"])
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_FILE_BYTES"])
def test_limits_are_refused(saved, monkeypatch, way, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DataError, match="limit"):
        read_dataset(saved(SAVED_AS[way][1], "pairs" + SAVED_AS[way][0]))


def test_the_sample_file_is_valid_for_gpt2(saved):
    encoded = encode(read_dataset(saved(sample_csv())), gpt2(), context=32)
    assert len(set(encoded.pairs)) == 120
    assert encoded.table().task.nunique() == 2
