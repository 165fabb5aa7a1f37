"""Users' text stays text in the terminal, the page, the figures and CSV files."""

import csv
import html
from pathlib import Path
from xml.etree import ElementTree

import pytest

from foundations.figures import Bars, Box, Curves, Diagram, HeatMap, Series
from foundations.report import drawing
from foundations.report.escaping import printable
from foundations.storage.files import write_csv

RAW = "\x07$語$<\x9b"
SHOWN = r"\x07$語$<\x9b"


def test_controls_are_spelt_out_and_writing_of_any_script_is_not():
    assert printable("\0\x1b]0;\r\x7f\u202e\udce9\uffff") == r"\x00\x1b]0;\r\x7f\u202e\udce9\uffff"
    ordinary = "a\tb\r\nc\n می\u200cخواهم 👩\u200d🔬 1\u00a0000 \\"
    assert printable(ordinary) == ordinary


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("figure", "count"),
    [
        (Curves(RAW, RAW, RAW, [Series(RAW, [1], [1], names=[RAW])], caption=RAW), 5),
        (Bars(RAW, RAW, {RAW: 1}), 3),
        (HeatMap(RAW, RAW, RAW, [[1]], columns=[RAW], rows=(RAW,)), 5),
        (Diagram(RAW, [Box(RAW, 0, 0), Box("b", 1, 1)], [(0, 1, RAW)]), 3),
    ],
)
def test_each_text_of_a_figure_is_in_well_formed_svg_and_brings_no_warning(figure, count, tmp_path, caplog):
    drawing.save(figure, tmp_path / "figure.svg")
    assert list(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext()).count(SHOWN) == count
    assert not caplog.records


def test_tables_notes_errors_and_the_page_show_the_text_and_the_results_keep_it(command):
    Path(RAW).write_text("a \x1b[2J[red]b\n")
    status, output, results = command("rules", f"--config.data={RAW}", r"--config.pattern=\S+b", "--workdir=work")
    page = html.unescape(Path("work/report.html").read_text())
    error = command("rules", f"--config.data={RAW}", f"--workdir={RAW}/below")[1].err
    assert status == 0 and results["matches"][0]["text"] == "\x1b[2J[red]b"
    assert r"\x1b[2J[red]b" in output.out and r"\x1b[2J[red]b" in page
    assert SHOWN in output.err and SHOWN in error
    assert not {"\x07", "\x1b", "\x9b"} & set(output.out + output.err + page + error)


def test_a_cell_that_would_run_gets_an_apostrophe_and_a_signed_label_does_not(tmp_path):
    formulas = ["=A1", "-1+A1", "@SUM(A1)", "  =A1", "\n+A1", "＝A1"]
    texts = ["-1", "+1", "-2.5e-3", "a=b", RAW]
    write_csv(tmp_path / "t.csv", [formulas, texts])
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[f"'{cell}" for cell in formulas], texts]
