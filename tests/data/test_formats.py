"""A table reads the same from each format, as that format's usual library writes it."""

import csv
import datetime
import gzip
import io
import json
import random
import subprocess
import sys

import arff
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from foundations import InputError, data
from foundations.data import content
from foundations.data.rows.hints import Hints
from foundations.data.tables.frames import read_frame
from foundations.data.text.labelled import read_examples
from foundations.data.text.parallel import read_pairs
from foundations.data.text.word_files import read_lexicon
from foundations.text.lexicon import Lexicon


def as_csv(names, rows):
    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_NONNUMERIC).writerows([names, *rows])
    return written.getvalue().encode()


def as_workbook(names, rows, **other_sheets):
    book = openpyxl.Workbook()
    book.active.title = "Data"
    book.active["B1"] = "A survey of the second quarter"
    for row in ([], names, *rows):
        book.active.append([None, *row])
    for title, own in other_sheets.items():
        sheet = book.create_sheet(title)
        for row in own:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet_of(table):
    pyarrow.parquet.write_table(table, saved := io.BytesIO())
    return saved.getvalue()


def as_parquet(names, rows):
    return parquet_of(pyarrow.table(dict(zip(names, zip(*rows, strict=True), strict=True))))


def as_json_lines(names, rows):
    records = [{name: cell for name, cell in zip(names, row, strict=True) if cell is not None} for row in rows]
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def as_json(names, rows):
    return json.dumps([dict(zip(names, row, strict=True)) for row in rows], indent=1).encode()


def as_arff(names, rows):
    kinds = ["STRING" if any(isinstance(row[i], str) for row in rows) else "NUMERIC" for i in range(len(names))]
    attributes = list(zip(names, kinds, strict=True))
    return arff.dumps({"description": "a, b", "relation": "r", "attributes": attributes, "data": rows}).encode()


WRITERS = [as_csv, as_workbook, as_parquet, as_json_lines, as_json, as_arff]


def values(frame):
    columns = (*frame.features, frame.target)
    return [[None if gap else cell for cell, gap in zip(c.values, c.missing, strict=True)] for c in columns]


@pytest.mark.parametrize("write", WRITERS)
def test_a_random_table_is_read_back(save, write):
    for draw in map(random.Random, range(12)):
        words = draw.choice([("NA", "EU"), ("AABB", "aabb"), ("a, b", "1,5 c"), ("sí", "日本"), ("#1", "?!")])
        columns = [[round(draw.gauss(0, 50), 3) for _ in range(9)], draw.choices(range(999), k=9), [*words * 4, None]]
        columns[0][draw.randrange(9)] = None
        draw.shuffle(columns)
        names = draw.sample(["age", "Peso (kg)", "año", "x"], 3)
        saved = write(names, list(zip(*columns, strict=True)))
        frame = read_frame(save(draw.choice([bytes, gzip.compress])(saved)), names[-1])
        assert values(frame) == columns
        assert list(frame.layout.header) == names


@pytest.mark.parametrize("write", WRITERS)
def test_texts_pairs_and_lexicons_come_in_each_format(save, write):
    texts = [f'the "film", part {i}' for i in range(6)]
    labels = ["pos", "neg"] * 3
    assert values(read_examples(save(write(["text", "label"], list(zip(texts, labels, strict=True)))))) == [
        texts,
        labels,
    ]
    pairs = [('Say "no", Ana.', 'Di "no".'), ("Go.", "Ve.")]
    assert read_pairs(save(write(["source", "target"], pairs))).pairs == pairs
    words = [["very good", 1.5], ["bad", -2]]
    assert read_lexicon(save(write(["word", "score"], words))) == Lexicon(("very good",), ("bad",))


@pytest.mark.parametrize("write", [as_json_lines, as_parquet])
def test_records_are_running_text_by_their_text_field(save, write):
    assert (
        data.read_text(save(write(["id", "text"], [[1, "Él comió.\nY"], [2, "se fue."]]))).text
        == "Él comió.\nY\nse fue.\n"
    )


def test_json_with_no_field_of_text_is_read_as_it_stands_and_a_note_says_so(save):
    found = data.read_text(save('{"to": "ana@example.org"}\n'))
    assert found.text == '{"to": "ana@example.org"}\n' and "no field of text" in found.notes[-1]


def test_nested_records_are_pairs(save):
    record = {"id": "7", "translation": {"en": "Go.", "es": "Ve."}}
    for saved in (json.dumps(record), parquet_of(pyarrow.Table.from_pylist([record]))):
        assert read_pairs(save(saved)).pairs == [("Go.", "Ve.")]


def test_the_index_that_pandas_writes_last_is_not_the_target(save):
    table = pyarrow.table({"x": pyarrow.array([0.1, 2], "float32"), "y": [0, 1], "__index_level_0__": [7, 3]})
    table = table.replace_schema_metadata({"pandas": json.dumps({"index_columns": ["__index_level_0__"]})})
    assert values(read_frame(save(parquet_of(table)))) == [[7, 3], [0.1, 2], [0, 1]]


def test_arff_keeps_decimals_dates_sparse_rows_and_declared_categories(save):
    heading = (
        "@RELATION r\n@attribute n integer\n@attribute d date 'yyyy'\n@attribute c {1,2}\n@attribute y real\n@data\n"
    )
    frame = read_frame(save(heading + "1.5,May,2,3\n% a remark\n{1 June,3 4}\n"))
    assert values(frame) == [[1.5, 0], ["May", "June"], ["2", "1"], [3, 4]]
    assert frame.lines.tolist() == [7, 9]


ROWS = [[1.5, datetime.date(2024, 5, 1), "a"], [2.5, datetime.date(2024, 5, 2), "b"]]


def test_a_workbook_with_two_tables_is_refused_until_one_is_named(save):
    names = ["x", "day", "y"]
    assert len(read_frame(save(as_workbook(names, ROWS, Notes=[["By the office"], ["in May"]])))) == 2
    path = save(as_workbook(names, ROWS, More=[["u", "v"], [7, 8]]))
    with pytest.raises(InputError, match=r"'Data', 'More'.*--config.sheet"):
        read_frame(path)
    assert values(read_frame(path, hints=Hints.of(sheet="More"))) == [[7], [8]]
    assert read_frame(path, hints=Hints.of(sheet="1")).lines.tolist() == [4, 5]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (as_workbook(["x", "y"], [[1, 2], ["=B4*2", 3]]), "formula in B5 has no saved value"),
        (as_workbook(["x", "y"], [[1, 2], [2, 4], ["#DIV/0!", 3]]), "row 6, column 'x'"),
        (as_parquet(["x", "y"], [[1, 2]])[:-20], "truncated Parquet"),
        (as_arff(["x", "y"], [[1, 2]]) + b"1,2,3\n", "line 9: the row does not have one value for each"),
        (as_arff(["x", "y"], [[1, 2]]) + b"1,a\n", "line 9"),
        ('{"x": 1, "y": 2}\n{"x": 1, "y": \n', "line 2: this is not JSON"),
    ],
    ids=["formula", "error value", "parquet", "ragged arff", "word in arff", "json"],
)
def test_a_bad_file_is_refused_with_its_place(save, saved, message):
    with pytest.raises(InputError, match=message):
        read_frame(save(saved))


@pytest.mark.parametrize("write", WRITERS)
def test_each_format_has_the_limits_after_decompression(save, monkeypatch, write):
    monkeypatch.setattr(content, "MAX_BYTES", 10**6)
    long_texts = write(["x", "y"], [["a" * 30_000 + "b" * (i if write is as_workbook else 0), 1] for i in range(40)])
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_frame(save(long_texts))
    monkeypatch.setattr(content, "MAX_CELLS", 12)
    assert len(read_frame(save(write(["a", "b", "y"], [[1, 5, i] for i in range(6)])))) == 6
    with pytest.raises(InputError, match="keep at most 6 rows"):
        read_frame(save(write(["a", "b", "y"], [[1, 5, i] for i in range(7)])))


@pytest.mark.slow
def test_a_formats_library_is_imported_only_for_that_format(save):
    code = "import sys, foundations; foundations.read_table(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, save("x,y\n1,2\n5,3\n")], text=True).split()
    assert not {"openpyxl", "pyarrow", "arff"} & set(loaded)
