"""Figures as PDF and CSV, and tables as LaTeX."""

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from foundations.figures import Bars, Box, Contours, Curves, Diagram, HeatMap, HeatMaps, Series
from foundations.report import drawing, latex, numbers, tex_text
from foundations.report.painter import paint_all

ROOT = Path(__file__).parents[2]
THIRD = 1 / 3
FIGURES = {
    "curves": Curves("t", "x", "y", [Series("=a", [1, 2], [THIRD, -np.inf], band=([0.1, 0.2], [3, 4]))], log_y=True),
    "contours": Contours("t", [0, 1], [5, 6], [[1, 2], [3, 4]], [Series("", [0.5], [5.5], names=["start"])]),
    "bars": Bars("t", "x", {"-a": -THIRD, "語": np.float32(0.5)}),
    "map": HeatMap("t", "x", "y", [np.arange(13)], rows=["r"]),
    "maps": HeatMaps("t", {"head": [[1, 0], [0.25, 0.75]]}, ["a", "b"]),
    "diagram": Diagram("t", [Box("a\nb", 0, 1), Box("c", 2, 3)], [(1, 0, "back")]),
}
NUMBERS = {
    "curves": "series,x,y,low,high,name '=a,1,0.3333333333333333,0.1,3, '=a,2,-inf,0.2,4,",
    "contours": "series,x,y,low,high,name,height series_1,0.5,5.5,,,start, ,0,5,,,,1 ,1,5,,,,2 ,0,6,,,,3 ,1,6,,,,4",
    "bars": "name,value '-a,-0.3333333333333333 語,0.5",
    "map": "row,column,row_name,column_name,value " + " ".join(f"0,{j},r,,{j}" for j in range(13)),
    "maps": "map,row,column,row_name,column_name,value head,0,0,a,a,1.0 head,0,1,a,b,0.0 head,1,0,b,a,0.25 "
    "head,1,1,b,b,0.75",
    "diagram": "kind,text,x,y,to_x,to_y box,a\nb,0,1,, box,c,2,3,, edge,back,2,3,0,1",
}
HOSTILE = ["#$%&{}", "\\input{x}", "<<a>>|", '"q"', "[1cm]", " *b", "a--b", "''", "a,,b", "\\\\", "}{", "x\x1b\0y"]
needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="pdflatex or pdftotext is not installed"
)


@pytest.mark.parametrize("kind", FIGURES)
def test_each_kind_of_figure_is_a_vector_pdf_with_truetype_and_its_numbers(kind, tmp_path):
    paint_all([FIGURES[kind]], tmp_path, "f")
    pdf = (tmp_path / "figures/f-1.pdf").read_bytes()
    assert b"/FontFile" in pdf and not re.search(rb"/Type3|/Subtype /Image|Date", pdf)
    width = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
    assert drawing.STYLE["font.size"] * 3.25 * 72 / width > 6.8  # points, in a column of 3.25 inches
    with (tmp_path / "figures/f-1.csv").open(newline="", encoding="utf-8") as file:
        assert " ".join(",".join(row).replace(" ", "_") for row in csv.reader(file)) == NUMBERS[kind]


def test_the_numbers_of_a_long_curve_are_not_thinned_as_its_line_is():
    y = np.random.default_rng(0).normal(size=2 * drawing.MAX_POINTS)
    _, *rows = numbers.rows_of(Curves("t", "x", "y", [Series("a", range(len(y)), y)], log_x=True))
    assert [row[2] for row in rows] == y.tolist()


@pytest.mark.slow
def test_another_process_with_another_cache_writes_the_same_pdf(tmp_path, monkeypatch):
    figure = Curves("t", "‖∇f‖² Ж", "y", [Series("a", [1, 2], [1, 1e-9], band=([0, 0], [2, 2]))], log_y=True)
    drawing.save(figure, tmp_path / "here")
    monkeypatch.setenv("FOUNDATIONS_CACHE", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    imports = "from pathlib import Path; from foundations.report import *; from foundations.report import drawing"
    subprocess.run(
        [sys.executable, "-c", f"{imports}; drawing.save({figure}, Path('there'))"], cwd=tmp_path, check=True
    )
    assert (tmp_path / "here.pdf").read_bytes() == (tmp_path / "there.pdf").read_bytes()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#$%&_{}", r"\#\$\%\&\_\{\}"),
        ("~^\\", r"\textasciitilde{}\textasciicircum{}\textbackslash{}"),
        ('<>|"', r"\textless{}\textgreater{}\textbar{}\texttt{\char34}"),
        (" [a]", "{}[a]"),
        ("\n*", "{}*"),
        ("a---b ?` '' ,, –-", r"a-{}-{}-b ?\textasciigrave{} '{}' ,{}, –{}-"),
        ("a\r\n\r\nb\tc\u2028d", "a b c d"),
        ("\x1b\u202e", r"\textbackslash{}x1b\textbackslash{}u202e"),
        ("α≤Δ 10⁻¹² xₜ₊₁", r"$\alpha$$\leq$$\Delta$ 10\textsuperscript{$-$12} x\textsubscript{t+1}"),
        ("nin\u0303o x\u0304 ᾱ", r"niño \={x} $\bar{\alpha}$"),
        ("1½", r"1$\frac{1}{2}$"),
        ("a Жя 😀", r"a \unicodetext{Жя}{[U+0416 U+044F]} \unicodetext{😀}{[U+1F600]}"),
        ("}\u0336", "\\unicodetext{\\}\u0336}{[U+007D U+0336]}"),
    ],
)
def test_text_is_escaped(text, expected):
    assert tex_text.escaped(text) == expected


def test_a_table_aligns_its_numbers_and_leaves_text_as_it_is():
    rows = [("run", "loss", "gap"), ("a_1", "-0.125", "1.5e-05"), ("1e-05", 12, "0.25"), ("c", "diverged")]
    assert latex.tabular(rows).splitlines() == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"run & loss & gap \\",
        r"\midrule",
        r"a\_1 & $-$0.125 & 1.5${}\times10^{-5}$ \\",
        r"1e-05 & 12\phantom{.000} & 0.25 \\",
        r"c & diverged &  \\",
        r"\bottomrule",
        r"\end{tabular}%",
    ]


def compiled(document, folder):
    """The text of the pages, and the log."""
    (folder / "paper.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"], cwd=folder, stdout=-3)
    log = (folder / "paper.log").read_text(errors="replace")
    assert done.returncode == 0 and "Missing character" not in log, log[-2000:]
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, text=True), log


@needs_tex
@pytest.mark.slow
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}"])
def test_every_character_compiles(preamble, tmp_path):
    letters = [chr(code) for code in [*range(0x3400), *range(0xD7F0, 0xD810), *range(0xFFF0, 0x10000), 0x1D53C]]
    lines = ["".join(letters[start : start + 64]) for start in range(0, len(letters), 64)]
    lines += [f"{letter}\u0301 {letter}\u0336" for letter in [*map(chr, range(128)), *"α≤²½«"]]
    tables = "\n\n".join(latex.tabular([[line]]) for line in lines)
    start = rf"\documentclass{{article}}\usepackage{{booktabs}}{preamble}\begin{{document}}"
    text, _ = compiled(start + tables + r"\end{document}", tmp_path)
    assert "U+0416" in text and "α" in text


@needs_tex
def test_the_manuals_document_compiles_and_prints_hostile_names_as_they_are(tmp_path):
    document = re.search(r"```latex\n(.*?)```", (ROOT / "docs/papers.md").read_text("utf-8"), re.DOTALL)[1]
    (figure,), (table,) = (re.findall(rf"\{{([^{{]*\.{kind})\}}", document) for kind in ("pdf", "tex"))
    drawing.save(FIGURES["curves"], tmp_path / figure)
    (tmp_path / table).parent.mkdir()
    rows = [["[name]", "value"], *([name, 1.5] for name in HOSTILE), ["a long sentence " * 9, "2e-07"]]
    (tmp_path / table).write_text(latex.tabular(rows), encoding="utf-8")
    text, log = compiled(document, tmp_path)
    printed = text.replace("’", "'").replace(" ", "")
    assert [name for name in [*HOSTILE[:-1], r"x\x1b\x00y", "[name]", "=a"] if name.strip() not in printed] == []
    assert "Overfull" not in log
