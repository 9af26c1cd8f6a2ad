"""Describes an .xlsx workbook from the start of each sheet, so its size hardly matters."""

from __future__ import annotations

import itertools
import posixpath
import re
import time
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from xml.etree.ElementTree import Element, XMLPullParser

from columns import EPOCH, Stamp
from recipes import quoted, summary, with_loop, with_pandas
from table import MAX_COLUMNS, Row, Table, find_table

MAX_SHEETS = 5
MAX_ROWS = 2000
MAX_PART = 64 << 20  # bytes, unpacked
DATE_FORMATS = {*range(14, 18), 22, *range(27, 32), *range(50, 59)}  # those built in


class Workbook:
    """An open workbook."""

    def __init__(self, archive: zipfile.ZipFile, deadline: float) -> None:
        """Read the list of sheets and the styles."""
        self.archive, self.deadline = archive, deadline
        links = list(self.elements("xl/_rels/workbook.xml.rels", "Relationship"))
        parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
        self.sheets = {
            sheet.get("name", ""): parts[next(value for key, value in sheet.items() if key.endswith("}id"))]
            for sheet in self.elements("xl/workbook.xml", "sheet")
        }
        settings = self.elements("xl/workbook.xml", "workbookPr")
        self.epoch = datetime(1904, 1, 1) if any(s.get("date1904") in {"1", "true"} for s in settings) else EPOCH
        self.strings_part = next((part for part in parts.values() if "sharedstrings" in part.lower()), "")
        self.strings: list[str] = []
        self.more_strings = self.elements(self.strings_part, "si")
        dated = DATE_FORMATS | {
            int(form.get("numFmtId", 0))
            for form in self.elements("xl/styles.xml", "numFmt")
            if re.search("[dy]", re.sub(r'"[^"]*"|\[[^]]*]|\\.|general', "", form.get("formatCode", "").lower()))
        }
        styles = next(self.elements("xl/styles.xml", "cellXfs"), Element("none"))
        self.date_styles = {str(i) for i, style in enumerate(styles) if int(style.get("numFmtId", 0)) in dated}

    def elements(self, part: str, tag: str) -> Iterator[Element]:
        """Yield a part's elements of one tag, unpacking no more than is asked for."""
        if part not in self.archive.namelist():
            return
        parser: XMLPullParser[Element] = XMLPullParser(["end"])
        with self.archive.open(part) as stream:
            while stream.tell() < MAX_PART and time.monotonic() < self.deadline:
                piece = stream.read(1 << 15)
                if not piece:
                    return
                parser.feed(piece)
                for event in parser.read_events():
                    element = event[-1]
                    if isinstance(element, Element) and element.tag.rpartition("}")[2] == tag:
                        yield element

    def string(self, index: int) -> str:
        """A shared string. They are stored in order of first use, so few need reading."""
        for item in itertools.islice(self.more_strings, max(0, index + 1 - len(self.strings))):
            self.strings.append(text_of(item))
            item.clear()
        return self.strings[index] if index < len(self.strings) else "…"

    def cell(self, cell: Element) -> str:
        """A cell's value, as text."""
        value, kind = cell.findtext("{*}v") or "", cell.get("t", "n")
        if not value:
            return text_of(cell.find("{*}is"))
        if kind == "s":
            return self.string(int(value))
        if kind == "n" and cell.get("s") in self.date_styles and 0 < float(value) < 1e6:
            moment = self.epoch + timedelta(seconds=round(float(value) * 86400))
            return Stamp(str(moment).removesuffix(" 00:00:00"))
        return value

    def rows(self, part: str) -> Iterator[Row]:
        """Yield a sheet's rows, the empty ones too."""
        done = 0
        for element in self.elements(part, "row"):
            number = int(element.get("r", done + 1))
            yield from itertools.repeat(["", ""], number - done - 1)
            row: Row = []
            for cell in element.iterfind("{*}c"):
                place = column_number(cell.get("r", "")) or len(row) + 1
                if place <= MAX_COLUMNS:
                    row += [""] * (place - len(row) - 1) + [self.cell(cell)]
            yield row + [""] * (2 - len(row))
            done = number
            element.clear()


def text_of(item: Element | None) -> str:
    """A string's text, without its phonetic reading."""
    runs = [] if item is None else [*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t")]
    return "".join(run.text or "" for run in runs)


def column_number(reference: str) -> int:
    """The column of a reference such as AB12, from 1."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def describe_workbook(name: str, packages: list[str], deadline: float) -> str:
    """Describe the first few sheets, and name the rest."""
    with zipfile.ZipFile(name) as archive:
        book = Workbook(archive, deadline)
        lines = ["an Excel workbook with the sheets " + ", ".join(map(quoted, list(book.sheets)[:50])) + "."]
        for sheet, part in list(book.sheets.items())[:MAX_SHEETS]:
            rows = list(itertools.islice(book.rows(part), MAX_ROWS))
            whole = len(rows) < MAX_ROWS and time.monotonic() < deadline
            table = find_table(rows, float("inf"), continental=False)
            if table is None:
                continue
            if not whole:
                table.counted, table.end = False, None
            for column in table.columns:
                column.epoch = book.epoch
            in_frame = "pandas" in packages and not {"python-calamine", "openpyxl"}.isdisjoint(packages)
            if in_frame:
                engine = ['engine="calamine"'] * ("python-calamine" in packages)
                code = with_pandas(table, "read_excel", [quoted(name), f"sheet_name={quoted(sheet)}", *engine])
            else:
                code = with_loop(table, by_hand(name, part, book.strings_part, table))
            lines.append(f"Sheet {quoted(sheet)}: {summary(table, code, in_frame=in_frame)}")
    return "\n".join(lines)


def by_hand(name: str, part: str, strings_part: str, table: Table) -> list[str]:
    """Code that reads a sheet with the standard library alone."""
    letters = [(chr(64 + i // 26) if i >= 26 else "") + chr(65 + i % 26) for i in range(len(table.columns))]
    strings = f'["".join(s.itertext()) for s in ET.parse(book.open({quoted(strings_part)})).getroot()]'
    return [
        "import zipfile, xml.etree.ElementTree as ET",
        f"book = zipfile.ZipFile({quoted(name)})",
        f"strings = {strings if strings_part else []}",
        "cells = {}",
        f'for c in ET.parse(book.open({quoted(part)})).iterfind(".//{{*}}c"):',
        '    value = c.findtext("{*}v") or c.findtext(".//{*}t", "")',
        '    cells[c.get("r")] = strings[int(value)] if c.get("t") == "s" else value',
        'last = int(c.get("r").lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))',
        f"letters = {quoted(' '.join(letters))}.split()",
        'lines = ([cells.get(f"{x}{y}", "") for x in letters] for y in range(1, last + 1))',
    ]
