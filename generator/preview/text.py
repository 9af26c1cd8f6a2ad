"""Describes a text file, or one inside an archive: a table, JSON, or anything else."""

from __future__ import annotations

import csv
import io
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import IO

from cells import is_number, is_value, quoted
from charset import HEAD_BYTES, Charset, find_charset
from header import Row
from recipes import with_loop, with_pandas
from shape import describe_json
from summary import Preview, fenced, has, summarize
from table import find_table

TABLES = {".csv", ".tsv", ".xls"}  # many systems export text as .xls
MAYBE_TABLES = {"", ".txt", ".dat", ".data", ".tab", ".psv"}


@dataclass
class Source:
    """Some bytes, and how a program gets them."""

    name: str
    open: Callable[[], IO[bytes]]
    expression: str = ""  # Python that opens them as bytes; empty for a plain file
    imports: list[str] = field(default_factory=list)

    def read(self, charset: Charset) -> IO[str]:
        """Open them as text."""
        return io.TextIOWrapper(self.open(), charset.name, "replace", newline="")

    def reading(self, charset: Charset) -> tuple[list[str], str]:
        """The imports and the Python that do so."""
        options = f"encoding={quoted(charset.name)}" + ', errors="replace"' * charset.lossy + ', newline=""'
        if self.expression:
            return ["import io", *self.imports], f"io.TextIOWrapper({self.expression}, {options})"
        return [], f"open({quoted(self.name)}, {options})"


def describe_text(source: Source, deadline: float) -> Preview | None:
    """Describe the bytes, if they are text."""
    charset = find_charset(source.open, (time.monotonic() + deadline) / 2)
    if charset is None:
        return None
    with source.read(charset) as stream:
        start = stream.read(HEAD_BYTES)
    imports, opening = source.reading(charset)
    preview = None
    if re.match(r'\s*(\{\s*["}]|\[\s*[-\d"{\[\]tfn])', start):
        try:
            preview = describe_json(lambda: source.read(charset), imports, opening, deadline)
        except MemoryError:
            preview = Preview(f"JSON that may be too large to load at once. It starts:\n{fenced(start)}")
    if preview is None and not start.lstrip().startswith(("<?xml", "<html", "<table", "<!DOCTYPE")):
        preview = describe_table(source, charset, start, deadline)
    if preview is None:
        preview = Preview(f"text. It starts:\n{fenced(start)}", f"Open it with {opening}.")
    preview.notes[:0] = filter(None, [charset.note])
    return preview


def find_separator(text: str, suffix: str) -> str | None:
    """The separator that gives the most rows of one width, or None if the text is no table."""
    if declared := re.match(r'"?sep=(.)"?\s', text):
        return declared[1]
    split = {}
    for separator in "\t;|,":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        split[separator] = [row for row in rows if "".join(row).strip()][:200]
    lines = [",".join(row) for row in split[","]]
    if suffix in TABLES and len(split[","][0]) == 1 and any(len(row) > 1 for row in split[","]):
        if 5 * sum(map(is_number, lines[1:])) >= 4 * len(lines[1:]):
            return ";"  # one column, with commas in its numbers

    def fit(separator: str) -> tuple[float, int, bool]:
        rows = split[separator]
        width, count = max(Counter(len(r) for r in rows if len(r) > 1).items(), key=lambda p: p[::-1], default=(0, 0))
        if rows and len(rows[0]) == 1 and not any(is_value(cell) for row in rows[-5:] for cell in row):
            count *= width > 2 and count > 0.6 * len(rows)  # lists in one column, not a table with a title
        unsplit = sum(bool(re.search("[\t;|,]", cell)) and not is_value(cell) for row in rows[-20:] for cell in row)
        return count / max(len(rows), 3), -unsplit, separator == ","

    best = max(split, key=fit)
    if suffix in TABLES:
        prose = "," in text and "\t" not in text and len(split[","][0]) == 1 and not re.search(r",\S|\n\"", text)
        return best if fit(best)[0] >= 0.3 else "\t" if suffix == ".tsv" or prose else ","
    return best if suffix in MAYBE_TABLES and fit(best)[0] >= 0.8 else None


def describe_table(source: Source, charset: Charset, start: str, deadline: float) -> Preview | None:
    """Describe delimited text, if that is what it is."""
    separator = find_separator(start, PurePath(source.name).suffix.lower()) if start.strip() else None
    if separator is None:
        return None
    outside = re.sub(r'"[^"]*"', '"', start)
    spaced = 2 * outside.count(separator + " ") > outside.count(separator)

    def rows() -> Iterator[Row]:
        with source.read(charset) as stream:
            yield from csv.reader(stream, delimiter=separator, skipinitialspace=spaced)

    table = find_table(rows, deadline, separator, [])
    if table is None:
        return None
    if table.whole and (line := stray_quote(source, charset, separator, spaced, deadline)):
        table.notes.append(f"A quotation mark is out of place near line {line}, so rows may have run together.")
        table.columns[0].advice = "if a quotation mark is only text, read the file with quoting=3"
    spacing = ["skipinitialspace=True"] * spaced
    imports, opening = source.reading(charset)
    if not has("pandas"):
        reader = f"csv.reader({', '.join([opening, f'delimiter={quoted(separator)}', *spacing])})"
        return summarize(table, with_loop(table, ["import csv", *imports, f"lines = {reader}"]), in_frame=False)
    if re.search(r"\r[^\n]", outside):  # pandas loses count of lines that end so, unless Python translates them
        arguments = [opening.replace(', newline=""', ""), f"sep={quoted(separator)}"]
    else:
        imports = source.imports
        arguments = [
            source.expression or quoted(source.name),
            f"sep={quoted(separator)}",
            f"encoding={quoted(charset.name)}",
        ]
        arguments += ['encoding_errors="replace"'] * charset.lossy
    return summarize(table, with_pandas(table, imports, f"pd.read_csv({', '.join(arguments + spacing)}"), in_frame=True)


def stray_quote(source: Source, charset: Charset, separator: str, spaced: bool, deadline: float) -> int:
    """The line of a quoted cell that runs over several lines and is not closed properly, or 0."""
    with source.read(charset) as stream:
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=spaced, strict=True)
        line = 0
        while time.monotonic() < deadline:
            try:
                for _ in reader:
                    line = reader.line_num
                return 0
            except csv.Error:
                if reader.line_num > line + 1:
                    return line + 1
                line = reader.line_num
    return 0
