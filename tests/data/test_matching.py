"""A later file is read into the columns of the training file."""

import io

import numpy as np
import pytest

from foundations import InputError
from foundations.data.rows.hints import Hints
from foundations.data.tables import cleaning, encoding
from foundations.data.tables.columns import Column
from foundations.data.tables.frames import read_frame
from foundations.data.tables.matching import read_like

TRAIN = "id,size,label,colour,mass\n" + "".join(
    f"{i},{size},{label},{colour},{i + 1} kg\n"
    for i, (size, label, colour) in enumerate(zip(["1", "2", "3+"] * 2, "ab" * 3, ["Red", "blue"] * 3, strict=True))
)
ROW = [0, 1, 0, 0, 1, 7]  # size 2, Red, 7 kg


@pytest.fixture
def later(tmp_path):
    def read(content, train=TRAIN, target="label", decimal=""):
        for name, saved in (("train", train), ("later", content)):
            (tmp_path / name).write_bytes(saved.encode() if isinstance(saved, str) else saved)
        hints = Hints.of(decimal=decimal)
        first = cleaning.usable_columns(read_frame(tmp_path / "train", target))
        fields, _ = encoding.fit(first, "none")
        frame = read_like(tmp_path / "later", first.layout, fields, encoding.Field.fit(first.target), hints, True)
        return encoding.encode(fields, frame).tolist(), frame, encoding.gaps(fields, frame)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "id,size,label,colour,mass\n9,2,a,Red,7 kg\n",
        "Mass;note;COLOUR;size\n7,0;inf;red.;2\n",
        "size,colour,mass,label\n2,Red,7,\n",
        "9,2,a,Red,7\n",
        "2,Red,7\n",
    ],
)
def test_columns_are_found_by_name_or_position_with_their_types_from_training(later, content):
    assert later(content)[0] == [ROW]


def test_the_target_is_read_where_it_is_given(later):
    assert later("label,size,colour,mass\nb,2,Red,7\n,2,Red,7\n")[1].target.values.tolist() == ["b", ""]


def test_missing_and_new_values_keep_their_row_and_are_reported(later):
    rows, _, gaps = later("size,colour,mass\n2,green,7\n2,Red,NA\n")
    assert rows == [[0, 1, 0, 0, 0, 7], [0, 1, 0, 0, 1, 3.5]]  # the mean of 1 to 6 kg
    assert {what: found.tolist() for what, found in gaps.items()} == {
        "colour has a new value": [True, False],
        "mass is missing": [False, True],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("size,color,mass\n2,Red,7\n", "lacks columns.*'colour'"),
        ("size,colour,mass\n2,Red,7000 g\n", "'mass' is in g.*in kg"),
        ("size,colour,mass\n2,Red,heavy\n", "line 2, column 'mass'.*not a number"),
        ("2,7\n", "2 columns.*3 features"),
        ("1 1:2 2:3\n", "LIBSVM"),
        ("9,2,Red,7\n", "give it a header"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_the_cause(later, content, message):
    with pytest.raises(InputError, match=f"later.*{message}"):
        later(content)


@pytest.mark.parametrize(
    ("train", "content"),
    [
        ("x,y\n1,2\n3,5\n", "x\n1.5\n4\n"),
        ("x,y\n1,2\n3,5\n", "1.5\n4\n"),
        ("x,y\n1,2\n3,5\n", "x,y\n1.5,\n4,\n"),
        ("x;y\n1,1;2\n3;5\n", "1,5\n4,0\n"),
        ("1 2\n3 5\n", "1.5\n4\n"),
    ],
)
def test_a_model_of_one_feature_reads_a_file_of_one_column(later, train, content):
    assert later(content, train, "")[0] == [[1.5], [4]]


@pytest.mark.parametrize("header", ["", "cap,smell\n"])
def test_a_short_file_of_text_keeps_its_first_row(later, header):
    rows = later(header + "x,a\nb,n\nb,n\n", "cap,smell,class\n" + "x,a,e\nb,a,p\nx,n,p\nb,n,e\n" * 2, "")[0]
    assert rows == [[0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 1]]


def test_columns_with_one_name_keep_their_order(later):
    assert later("y,x,x\n0,5,6\n", "x,x,y\n1,2,3\n4,7,9\n", "y")[0] == [[5, 6]]


def test_a_libsvm_index_means_the_same_in_both_files(later):
    rows, frame, _ = later("1 1:5 2:7 9:1\n", "1 0:3 3:1\n-1 1:1\n", "")
    assert rows == [[0, 5, 7, 0]] and "Ignored feature 9" in frame.notes[-1]


def archive(**arrays):
    np.savez(saved := io.BytesIO(), **arrays)
    return saved.getvalue()


def test_an_archive_needs_no_target(later):
    train = archive(X=[[1, 2], [3, 5]], y=[0, 1])
    assert later(archive(X=[[5, 6]]), train, "")[0] == [[5, 6]]
    assert later(archive(X=[[5, 6]], y=[1]), train, "")[1].target.values.tolist() == [1]
    with pytest.raises(InputError, match="3 columns"):
        later(archive(X=[[5, 6, 7]]), train, "")


def test_an_archive_with_both_splits_gives_its_test_arrays(later):
    both = archive(X_train=[[1, 2], [3, 5]], y_train=[0, 1], X_test=[[5, 6]], y_test=[0])
    rows, frame, _ = later(both, both, "")
    assert (rows, frame.target.values.tolist()) == ([[5, 6]], [0])


PEOPLE = "age,kids,colour,y\n30,1,red,0\n40,2,blue,1\n50,0,red,1\n60,1,blue,0\n"


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("age,kids,colour\n30,1,red\n,,\n40,2,blue\n,,\n", [2, 3, 4]),
        ("name,age,kids,colour\nAna,30,1,red\nMax,50,3,blue\n", [2, 3]),
        ("age,kids,colour\n30,1,red\n,,blue\nSource: a survey,,\n", [2, 3]),
        ("0,1,2\n30,1,red\n", [2]),
        ("30,,\n40,2,blue\n", [1, 2]),
        ("New cases,,\nage,colour,kids\nNA,red,NA\n3,red,1\n", [3, 4]),
    ],
)
def test_every_row_that_may_be_a_case_is_kept(later, content, lines):
    assert later(content, PEOPLE, "")[1].lines.tolist() == lines


def test_the_decimal_mark_of_training_settles_a_doubt(later):
    assert later("a\tb\n2.300\t3\n", "a\tb\ty\n1.200\t3,5\t1\n2.100\t2\t0\n", "")[0] == [[2300, 3]]
    assert later("a,b\n2.300,3\n", "a;b;y\n1,2;3,5;1\n2,1;2;0\n", "")[0] == [[2.3, 3]]
    assert later("1,5\n2,5\n", "x,y\n1,2\n3,5\n", "", "comma")[0] == [[1.5], [2.5]]


@pytest.mark.parametrize(("row", "message"), [("30,$2", "without a unit.*in %"), ("30%,¥2", r"in ¥.*in \$")])
def test_a_lost_percent_sign_or_another_currency_is_refused(later, row, message):
    with pytest.raises(InputError, match=message):
        later(f"rate,cost\n{row}\n", "rate,cost,y\n30%,$2,1\n5%,$7,0\n", "")


@pytest.mark.parametrize("content", ["n,y\n0,1\n1,2\n2,3\n5+,4\n5+,5\n", "1 1:1\n2 1:2\n3 1:3\n4 1:1 9:1\n5 0:1\n"])
def test_held_out_rows_decide_neither_a_columns_type_nor_the_width(tmp_path, content):
    (tmp_path / "data").write_text(content)
    (column,) = cleaning.usable_columns(read_frame(tmp_path / "data"), np.arange(5) < 3).features
    assert not column.is_text


def test_a_column_that_was_constant_has_no_effect_later():
    field = encoding.Field.fit(Column("year", np.full(3, 2024.0), 0), "standard")
    assert field.encode(np.array([2024.0, 2025.0])).tolist() == [[0], [0]]
