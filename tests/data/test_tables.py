import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foundations import InputError, read_table
from foundations.data import content
from foundations.storage.files import write_csv

CLEAN = "año,peso,clase\n1.5,2000,no\n-2.25,1250.5,sí\n0.5,30,no\n4,7,sí\n"
BODY = CLEAN.split("\n", 1)[1]
NUMBERS = np.array([[1.5, 2000], [-2.25, 1250.5], [0.5, 30], [4, 7]])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def zipped(compression=zipfile.ZIP_STORED, **members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def archive(**arrays):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   "),
    "semicolons and decimal commas": EUROPEAN,
    "the same with no header": EUROPEAN.split("\n", 1)[1],
    "thousands": EUROPEAN.replace("2000", "2.000").replace("1250", "1.250"),
    "quoted thousands": CLEAN.replace("2000", '"2,000"').replace("1250.5", '"$1,250.50"'),
    "quoted decimal commas": EUROPEAN.replace(";", '";"').replace("\n", '"\n"').replace(";", ",").join('""')[:-2],
    "other currencies": CLEAN.replace("2000", "CHF 2'000").replace("-2.25", "$ (2.25)"),
    "currency after": CLEAN.replace(",30", ",30 zł"),
    "row of units": CLEAN.replace("clase\n", "clase\n(years),(kg),\n"),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "notes in the margin": CLEAN.replace("\n", ",,\n").replace("7,sí,,", "7,sí,,12"),
    "commas in names": "".join(
        f"{name};{line}\n"
        for name, line in zip(["n", "A, b", "C, d", "E, f", "G, h"], EUROPEAN.splitlines(), strict=True)
    ),
    "pivot total": CLEAN + "Total general,3287.5,\nMean,821.9,\n",
    "accountant": CLEAN.replace("-2.25", "(2.25)"),
    "units": CLEAN.replace(",no", " kg,no").replace(",sí", " kg,sí"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Survey of 2024, first wave\nExported by,the office\n\n" + CLEAN,
    "padded title": "sep=,\nSurvey,,\n,,\n" + CLEAN,
    "title and no header": "Survey\n" + BODY,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "comments": "# made by a script\n# " + CLEAN + "# the end\n",
    "footer": CLEAN + "Total,3287.5,\nSource: the office\n",
    "no header": BODY,
    "pandas' numbered header": "0,1,2\n" + BODY,
    "numeric names": "2019,2020,clase\n" + BODY,
    "pandas' index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "R's row names": "".join(f"{i}," * bool(i) + f"{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("0.5,30", "año,peso,clase\n0.5,30"),
    "other labels": CLEAN.replace("no\n", "3\n").replace("sí", "7"),
    "untidy labels": CLEAN.replace("7,sí", "7, si\u0301 "),
    "a row with a missing value": CLEAN + "NA,5,no\n1,,sí\n1,2,?\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
    "zip from a Mac": zipped(**{"d/": "", "d/table": CLEAN, "d/.DS_Store": "\0", "__MACOSX/d/._table": "\0"}),
    "two files joined": "\ufeff" + CLEAN.replace("0.5,30", "\ufeffaño,peso,clase\n0.5,30"),
}


@pytest.fixture
def read(tmp_path):
    def read(saved, **options):
        (path := tmp_path / "table").write_bytes(saved.encode() if isinstance(saved, str) else saved)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_one(read, saved):
    table = read(saved)
    assert_allclose(table.features, (NUMBERS - NUMBERS.mean(axis=0)) / NUMBERS.std(axis=0))
    assert table.binary and table.target.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("way", ["clean", "byte-order mark", "utf-16", "windows"])
def test_a_target_with_an_accent_is_found_in_any_encoding(read, way):
    table = read(SAVED[way], target="Año")
    assert not table.binary
    assert_allclose(table.target, NUMBERS[:, 0] - NUMBERS[:, 0].mean())


def test_text_is_encoded_and_the_notes_say_what_was_done(read):
    table = read("id,name,colour,x,y\n1,Ana,red,1,a\n2,Bo,blue,,b\n3,Cy,red,3,b\n4,Di,blue,2,a\n")
    assert_array_equal(table.features[:, :2], [[0, 1], [0, 1], [1, 0]])
    notes = " ".join(table.notes)
    for fact in (
        "3 rows and 3 features",
        "column 'id'",
        "column 'name'",
        "missing values: line 3",
        "'colour' (2)",
        "Scaled",
    ):
        assert fact in notes


@pytest.mark.parametrize("header", ["", "cap,smell,class\n"])
def test_a_table_of_text_keeps_every_row_with_or_without_a_header(read, header):
    assert read(header + "x,a,e\nb,a,p\nx,n,p\nb,n,e\n" * 2).features.shape == (8, 4)


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021"])
def test_a_header_of_numbers_over_whole_numbers_is_no_row(read, header):
    assert read(f"{header}\n5,3,0\n2,8,1\n7,1,1\n").target.tolist() == [0, 1, 1]


def test_a_first_row_with_no_number_in_it_is_no_second_header(read):
    assert len(read("age,colour,y\nNA,red,no\n30,blue,yes\n40,red,no\n50,blue,no\n", target="y").target) == 3


def test_data_that_begin_like_such_a_header_keep_their_first_row(read):
    assert read("0,1\n1,0\n2,1\n").target.tolist() == [1, 0, 1]


def test_an_ambiguous_mark_is_refused_until_it_is_named(read):
    saved = "x;y\n1;1,234\n2;5,678\n3;9\n"
    with pytest.raises(InputError, match=r"line 2.*decimal"):
        read(saved)
    assert_allclose([np.ptp(read(saved, decimal=mark).target) for mark in ("point", "comma")], [5669, 7.766])


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (CLEAN + "1,2\n1,2,no\n", "line 6: 2 cells"),
        (CLEAN + "1,2,3,no\n", "line 6: 4 cells"),
        ("1,2\n" + BODY, "line 1: 2 cells"),
        (CLEAN.replace("30", "inf"), "line 4, column 'peso'.*infinite"),
        (CLEAN.replace("30", "3o"), "line 4, column 'peso'.*not a number"),
        (CLEAN.replace("30,no", '30,"no'), "line 4: a quote"),
        ('c,y\nred,a\nblue,b\nred,a\nblue,"b\nred,a\n', "line 5: a quote"),
        (CLEAN.replace("2000", "$2000").replace("30", "€30"), "line 4, column 'peso'.*not in \\$"),
        (CLEAN.replace("sí", "no"), "only one class, 'no'"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        ("<!DOCTYPE html>\n<p>a,b</p>", "HTML"),
        (zipped(**{"[Content_Types].xml": "", "sheet": ""}), "office document"),
        (gzip.compress(CLEAN.encode())[:-9], "truncated"),
        (zipped(table=CLEAN).replace(b"2000", b""), "damaged"),
        (zipped(**{"X.npy": b"\x93NUMPY\1\0\2\0{("}), "plain arrays"),
        (bytes(range(256)) * 4, "binary"),
        ("1 1:2\n-1 1:3\nqid:4\n", "line 3: the label"),
        ("yes 1:2 2:3\nno 1:4 3:1\n", "line 1: the label 'yes'"),
        ("1 1:2\n-1 1:inf\n", "line 2: '1:inf'"),
        ("1 1:2\n-1 2:1 1:1\n", "line 2: index 1 follows 2"),
        ("1 1:2\n-1 1:1 2:\n", "line 2: '2:'"),
        ("1 1:2\n-1 900000000:1\n", "900,000,000 features, and the limit is 5,000,000"),
        (archive(X=np.array([[1.0], [np.inf]]), y=[0, 1]), "row 2"),
        (archive(X=np.ones((3, 2)), y=[0, 1]), "X has 3 rows"),
        (archive(X=np.ones((2, 2)), y=np.array([0, None])), "plain arrays"),
        (archive(a=np.ones((2, 2)), b=np.ones((2, 2)), y=[0, 1]), "named X"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, saved, message):
    with pytest.raises(InputError, match=f"table.*{message}"):
        read(saved)


def test_a_missing_column_gets_the_nearest_name(read):
    with pytest.raises(InputError, match="did you mean 'clase'"):
        read(CLEAN, target="class")


@pytest.mark.parametrize(
    ("top", "row", "bottom"),
    [("a,b,y\n", "1,2,{}\n", "1,2,3,4\n"), ("a b y\n", "1 2 {}\n", "1 2 3 4\n")],
)
def test_the_limit_on_cells_is_exact_and_comes_before_the_rows_are_parsed(read, monkeypatch, top, row, bottom):
    monkeypatch.setattr(content, "MAX_CELLS", 12)
    full = top + "".join(row.format(i % 2) for i in range(6))
    assert read(full).features.shape == (6, 2)
    with pytest.raises(InputError, match=r"7 rows of 2 features.*keep at most 6 rows"):
        read(full + bottom)


@pytest.mark.parametrize(
    "saved",
    [CLEAN, "c,y\n" + "p,0\nq,1\n" * 3, archive(X=np.eye(2), y=[0, 1]), "1 0:1 1:1\n0 1:2\n"],
    ids=["numbers", "categories", "npz", "libsvm from 0"],
)
def test_each_format_has_the_limit_on_features(read, monkeypatch, saved):
    monkeypatch.setattr(content, "MAX_FEATURES", 1)
    with pytest.raises(InputError, match="2 features, and the limit is 1"):
        read(saved)


def test_a_cell_with_a_long_run_of_spaces_is_read(read):
    assert len(read("c,x,y\n" + f"a{' ' * 100_000}b,1,0\nc,2,1\n" * 2).target) == 4


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda text: zipped(zipfile.ZIP_DEFLATED, table=text)], ids=["plain", "gzip", "zip"]
)
def test_a_file_that_is_or_unpacks_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(content, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read(pack(b"1,2\n" * 10**6))


@pytest.mark.parametrize(
    "saved",
    [
        "2 1:5 3:7 # note\n1\n",
        "+1 0:5 2:7\r\n-1\r\n",
        archive(X=[[5, 0, 7], [0, 0, 0]], y=["b", "a"]),
        archive(X=[[5, 0, 7], [0, 0, 0]], y=["sí".encode(), b"no"]),
    ],
)
def test_libsvm_and_npz_features_stay_as_given(read, saved):
    table = read(saved)
    assert (table.features.tolist(), table.target.tolist()) == ([[5, 0, 7], [0, 0, 0]], [1, 0])


def test_text_stays_text_in_a_written_csv(tmp_path):
    write_csv(tmp_path / "out.csv", [["=1+1", "a,b", -1.5]])
    assert (tmp_path / "out.csv").read_text() == '\'=1+1,"a,b",-1.5\n'
