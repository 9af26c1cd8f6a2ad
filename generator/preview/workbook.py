"""Describes a workbook's sheets. Calamine reads them where the image has it, as it does for pandas."""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from cells import counted, quoted, shown
from columns import EPOCH
from header import Row
from recipes import with_loop, with_pandas
from summary import Preview, has, summarize
from table import Table, find_table
from xlsx import Markup, Workbook, by_hand, column_letters, column_number

MAX_SHEETS = 8


def text_of(value: object) -> str:
    """A cell from calamine, as text."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def describe_workbook(name: str, deadline: float) -> list[Preview]:
    """Describe the first few sheets, and name the rest."""
    with contextlib.ExitStack() as stack:
        xlsx = None
        if (
            zipfile.is_zipfile(name)
            and "xl/workbook.xml" in (archive := stack.enter_context(zipfile.ZipFile(name))).namelist()
        ):
            xlsx = Workbook(archive)
        if has("python_calamine") and has("pandas"):
            calamine = importlib.import_module("python_calamine")
            book = calamine.CalamineWorkbook.from_filelike(stack.enter_context(open(name, "rb")))
            sheets: list[str] = book.sheet_names
        elif xlsx:
            book, sheets = None, list(xlsx.sheets)
        else:
            return [
                Preview(
                    "a workbook that no package here can read.",
                    notes=["It needs the data profile, or to be saved as .xlsx."],
                )
            ]

        previews = [Preview("a workbook with the sheets " + ", ".join(map(quoted, sheets[:50])) + ".")]
        for done, sheet in enumerate(sheets):
            now = time.monotonic()
            if done == MAX_SHEETS or (done and now > deadline):
                previews[0].notes.append(
                    f"Not looked at: {counted(len(sheets) - done, 'sheet')}, from {shown(sheet)} on."
                )
                break
            markup = xlsx.markup(xlsx.sheets[sheet]) if xlsx else Markup()
            source: Callable[[], Iterable[Row]]
            if book:
                cells = book.get_sheet_by_name(sheet)
                markup.merged = [(*first, *last) for first, last in cells.merged_cell_ranges or []]
                source = functools.partial(as_text, cells.to_python(skip_empty_area=False))
            elif xlsx:
                source = functools.partial(xlsx.rows, xlsx.sheets[sheet])
            share = (deadline - now) / (2 if done + 1 < len(sheets) else 1)
            if table := find_table(source, now + share, "", markup.merged):
                tell_markup(table, markup)
                previews.append(describe_sheet(name, sheet, table, xlsx))
    return previews


def as_text(rows: list[list[object]]) -> Iterator[Row]:
    """Calamine's rows, as text."""
    return ([cell if isinstance(cell, str) else text_of(cell) for cell in row] for row in rows)


def describe_sheet(name: str, sheet: str, table: Table, xlsx: Workbook | None) -> Preview:
    """Describe one sheet, with the best reader that the image has."""
    epoch = xlsx.epoch if xlsx else EPOCH
    engine = "calamine" if has("python_calamine") else "openpyxl" if has("openpyxl") else ""
    if xlsx and not (engine and has("pandas")):
        opening = by_hand(name, xlsx.sheets[sheet], xlsx.strings_part, len(table.columns))
        preview = summarize(table, with_loop(table, opening, epoch), in_frame=False)
    else:
        call = f"pd.read_excel({quoted(name)}, sheet_name={quoted(sheet)}, engine={quoted(engine)}"
        preview = summarize(table, with_pandas(table, [], call, epoch), in_frame=True)
    preview.name = f"Sheet {quoted(sheet)}"
    return preview


def tell_markup(table: Table, markup: Markup) -> None:
    """Note the cells that hold an error, or a formula with no value."""
    for column in table.columns:
        if (cells := markup.errors.get(column.at)) and not column.tally.gaps():
            column.note(f"errors such as {cells.first} are read as missing, in {counted(cells.count, 'cell')}")
        if cells := markup.uncomputed.get(column.at):
            column.note(
                f"formulas such as {cells.first} have no stored result, and are read as empty or 0, in "
                f"{counted(cells.count, 'cell')}; a spreadsheet program stores the results when it saves the file"
            )
            used = {column_number(letters) - 1 for letters in re.findall(r"\b([A-Z]{1,3})\$?\d", cells.first)}
            key = [f"{column_letters(c.at)} is {quoted(c.name)}" for c in table.columns if c.at in used]
            column.advice = "work out its formulas in Python, where " + ", ".join(key)
