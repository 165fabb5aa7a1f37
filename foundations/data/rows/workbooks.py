"""Excel's .xlsx workbooks, read by openpyxl."""

import contextlib
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foundations.data import content
from foundations.data.rows.hints import Hints
from foundations.data.rows.sheets import Row, Sheet, cell_of
from foundations.errors import InputError, unknown

SHOWN_FROM = 5_000_000  # bytes of XML, past which the reading shows its progress
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def read(raw: bytes, path: Path, hints: Hints) -> Sheet:
    """The rows of the sheet that `hints` names, or of the only sheet with a table. Formulas give their saved values."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
            with contextlib.closing(book):
                sheet = _chosen(book.worksheets, path, hints.sheet)
                written = zipfile.ZipFile(io.BytesIO(raw)).read(sheet._worksheet_path)
                _require_values(written, path)
                rows = list(_filled_rows(sheet, path, written))
    except InputError:
        raise
    except Exception as error:  # what openpyxl raises for a damaged file shares no base
        raise InputError(f"{path} is a damaged workbook ({error}); save it again") from None
    if not rows:
        raise InputError(f"{path}: the sheet {sheet.title!r} is empty")
    left = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    width = max(len(row.cells) for row in rows)
    found = {row.line: row.cells for row in rows}
    lines = range(rows[0].line, rows[-1].line + 1)
    _require_room(path, len(lines) * (width - left))
    padded = [Row(line, (found.get(line, []) + [""] * width)[left:width]) for line in lines]
    return Sheet(path, padded, (f"The sheet is {sheet.title!r}{hints.flag('sheet')}.",), place="row")


def _chosen(sheets: list, path: Path, name: str) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state a wrong size
    titles = [sheet.title for sheet in sheets]
    if name in titles:
        return sheets[titles.index(name)]
    if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(sheets):
        return sheets[int(name) - 1]
    if name:
        raise InputError(f"{path}: {unknown('sheet', name, titles)}")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if _filled_counts(sheet).count(True) > 1]
    candidates = tables or [sheet for sheet in visible if _filled_counts(sheet)]
    if len(candidates) > 1:
        names = ", ".join(repr(sheet.title) for sheet in candidates)
        raise InputError(f"{path} has data in the sheets {names}; choose one with --config.sheet")
    return (candidates or sheets)[0]


def _filled_counts(sheet: Any) -> list[bool]:
    """For each of the sheet's first rows that is not blank, whether it fills several cells."""
    counts = (len(values) - values.count(None) for values in itertools.islice(sheet.values, 100))
    return [count > 1 for count in counts if count]


def _require_values(written: bytes, path: Path) -> None:
    """Refuses a formula that was never computed, which openpyxl would give as an empty cell."""
    found = _UNCOMPUTED.search(written)
    if found:
        advice = "open the workbook in a spreadsheet program, and save it"
        raise InputError(f"{path}: the formula in {found[1].decode()} has no saved value; {advice}")


def _require_room(path: Path, area: int) -> None:
    """Refuses a sheet that is far past the limit, as one far-off cell can make it. The exact check comes later."""
    if area > 4 * content.MAX_CELLS:
        limit = f"the limit is {content.MAX_CELLS:,}"
        raise InputError(f"{path} spreads over {area:,} cells or more, and {limit}; remove what lies outside the table")


def _filled_rows(sheet: Any, path: Path, written: bytes) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape
    from rich import console, progress

    shown = len(written) > SHOWN_FROM
    all_values = progress.track(
        sheet.values,
        f"Reading {path.name}",
        total=written.count(b"<row"),
        console=console.Console(stderr=True),
        disable=not shown,
    )
    area = 0
    for line, values in enumerate(all_values, 1):
        area += len(values) or 1
        _require_room(path, area)
        cells = [cell_of(unescape(value) if isinstance(value, str) else value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)
