"""The Python examples of the manual run as written."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text()]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_their_comments_say(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(examples(page))
    exec(code, {})
    promised = re.findall(r"^print\(.*  # (.*)$", code, re.MULTILINE)
    assert promised and capsys.readouterr().out.splitlines() == promised


def test_the_conjecture_in_the_readme_is_refuted(command):
    Path("momentum.py").write_text(examples(ROOT / "README.md")[0])
    line = re.search(r"^\./launch\.sh (conjecture [^#\n]*)", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    status, output, _ = command(*line.split())
    assert status == 1 and "refuted" in output.out
