"""Reads an .xlsx workbook with the standard library: its cells, and what other readers do not tell."""

from __future__ import annotations

import html
import itertools
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from xml.etree.ElementTree import Element, XMLPullParser

from cells import Stamp, quoted
from columns import EPOCH
from header import Range, Row

DATE_FORMATS = {*range(14, 18), 22, *range(27, 32), *range(50, 59)}  # those built in
MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
# A cell with a formula or an error: its column, its row, its other attributes, the formula and the stored value.
UNUSUAL = re.compile(
    rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"([^>/]*)>\s*(?:<(?:\w+:)?f\b[^>]*?(?:/>|>([^<]*)<[^>]*>)|(?<=t="e">))'
    rb"\s*(?:<(?:\w+:)?v>([^<]*))?"
)


@dataclass
class Cells:
    """Some cells of one column, counted."""

    count: int = 0
    first: str = ""  # its reference and what it holds


@dataclass
class Markup:
    """What a sheet's XML tells beyond its values. Columns are counted from 0."""

    merged: list[Range] = field(default_factory=list)
    uncomputed: dict[int, Cells] = field(default_factory=dict)  # formulas with no stored value
    errors: dict[int, Cells] = field(default_factory=dict)


class Workbook:
    """An open workbook."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        """Read the list of sheets and the styles."""
        self.archive = archive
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
            while piece := stream.read(1 << 15):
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
            yield from itertools.repeat([""], number - done - 1)
            row: Row = []
            for cell in element.iterfind("{*}c"):
                place = column_number(cell.get("r", "")) or len(row) + 1
                if value := self.cell(cell):
                    row += [""] * (place - len(row) - 1) + [value]
            yield row or [""]
            done = number
            element.clear()

    def markup(self, part: str) -> Markup:
        """Search a sheet for merged cells, errors, and formulas that no spreadsheet program has worked out."""
        found, zeros, computed, rest = Markup(), dict[int, Cells](), False, b""
        with self.archive.open(part) as stream:
            while text := rest + (piece := stream.read(1 << 20)):
                cut = max(text.rfind(b"row>"), text.rfind(b"<mergeCell "), 0) if piece else len(text)
                text, rest = text[:cut], text[cut:]
                for left, top, right, bottom in MERGE.findall(text):
                    columns = [column_number(letters.decode()) - 1 for letters in (left, right)]
                    found.merged.append((int(top) - 1, columns[0], int(bottom) - 1, columns[1]))
                unusual = re.search(rb'[<:]f[ >]|t="e"', text)
                for letters, row, attributes, formula, value in UNUSUAL.findall(text) if unusual else []:
                    if b't="e"' in attributes:
                        group, holds = found.errors, value
                    elif value == b"0" or (not value and b't="str"' not in attributes):
                        group, holds = zeros if value else found.uncomputed, b"=" + formula
                    else:
                        computed = True
                        continue
                    cells = group.setdefault(column_number(letters.decode()) - 1, Cells())
                    cells.count += 1
                    cells.first = cells.first or f"{(letters + row).decode()}: {html.unescape(holds.decode())[:120]}"
        if not computed:  # some libraries store 0 for every formula
            found.uncomputed = {**zeros, **found.uncomputed}
        return found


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


def column_letters(at: int) -> str:
    """The letters of a column, counted from 0."""
    return (column_letters(at // 26 - 1) if at >= 26 else "") + chr(ord("A") + at % 26)


def by_hand(name: str, part: str, strings_part: str, width: int) -> list[str]:
    """Code that reads a sheet with the standard library alone."""
    letters = map(column_letters, range(width))
    text = '"".join(t.text or "" for t in s.findall("{*}t") + s.findall("{*}r/{*}t"))'
    strings = f"[{text} for s in ET.parse(book.open({quoted(strings_part)})).getroot()]"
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
