"""Works out what a table's columns hold: numbers and their marks, dates and their order."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

MISSING = re.compile(r"(?i)|n/?a|nan|null|none|[-\u2013\u2014?]|#[A-Z/0]+[!?]?")
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₽₩]|(?:USD|EUR|GBP|CHF|JPY|CNY)\s)"
SIGN = r"[-+\u2212(]?"
DECORATED = re.compile(
    rf"{SIGN}(?:{CURRENCY}\s?)?{SIGN}(\d(?:[\d.,'\u2019\s]*\d)?)\)?-?(?:\s?[%$€£¥₹₽₩円元]|\s[^\W\d]{{1,4}})?\)?"
)
PLAIN = re.compile(r"(?i)[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?)")
BARE = re.compile(r"[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?")
BY_DECIMAL_MARK = {
    ".": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[,'\u2019\s]\d{2,3})*[,'\u2019\s]\d{3})(?:\.\d+)?"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.'\u2019\s]\d{3})+)(?:,\d+)?"),
}
DAYS = [
    *(f"%Y{s}%m{s}%d" for s in "-/."),
    *(f"{a}{s}{b}{s}{y}" for y in ("%Y", "%y") for s in "/.-" for a, b in (("%d", "%m"), ("%m", "%d"))),
    *(f"%d{s}{m}{s}{y}" for y in ("%Y", "%y") for s in " -" for m in ("%b", "%B")),
    *("%b %d, %Y", "%B %d, %Y", "%Y年%m月%d日"),
]
TIMES = ["", " %H:%M", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%S%z", "T%H:%M:%S.%f%z", " %I:%M %p", " %I:%M:%S %p"]
SERIAL = "serial"  # days since an epoch, as spreadsheets count
EPOCH = datetime(1899, 12, 30)


class Stamp(str):
    """The text of a workbook cell that is stored as a date."""

    __slots__ = ()


@dataclass
class Column:
    """What one column holds."""

    title: str  # as it is written, spaces and all
    kind: str = "text"  # or "number", "date" or "empty"
    form: str = ""  # a date's format, or a number's decimal mark
    whole: bool = False
    grouped: bool = False  # it has thousands marks
    untidy: bool = False  # it needs more than a decimal and a thousands mark to be read
    gaps: bool = False
    padded: bool = False
    digits: bool = False  # text that a reader would take for a number
    native: bool = False  # a workbook stores it as a date
    epoch: datetime = EPOCH
    note: str = ""

    @property
    def name(self) -> str:
        """The title without its spaces."""
        return self.title.strip()


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and not like a heading."""
    cell = cell.strip()
    dated = re.fullmatch(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}\b.*|[A-Z][a-z]+ \d+, \d{4}|\d{4}-\d\d", cell)
    return bool(dated or PLAIN.fullmatch(cell) or DECORATED.fullmatch(cell))


def study(titles: list[str], rows: list[list[str]], *, continental: bool) -> list[Column]:
    """Describe each column. In a continental file, what is ambiguous is read the European way."""
    cells = [[row[i] if i < len(row) else "" for row in rows] for i in range(len(titles))]
    values = [[v for v in dict.fromkeys(map(str.strip, column)) if not MISSING.fullmatch(v)] for column in cells]
    fitting = [decimal_marks(column) for column in values]
    certain = {marks[0] for marks in fitting if len(marks) == 1}
    likely = next(iter(certain)) if len(certain) == 1 else "," if continental else "."

    columns = []
    for title, raw, distinct, marks in zip(titles, cells, values, fitting):
        column = Column(title, padded=any(cell != cell.strip() for cell in raw if cell.strip()))
        gaps = {cell.strip() for cell in raw if MISSING.fullmatch(cell.strip())}
        column.gaps = bool(gaps)
        if not distinct:
            column.kind = "empty" if raw else "text"
        elif all(isinstance(cell, Stamp) for cell in raw if cell):
            column.kind, column.form, column.native = "date", SERIAL, True
        elif marks and not any(re.fullmatch(r"0\d+|\d{16,}", value) for value in distinct):
            as_number(column, distinct, likely if likely in marks else marks[0])
            column.untidy |= bool(gaps - {""})
            if len(marks) > 1 and len(certain) != 1:
                doubt_marks(column, distinct, continental=continental)
        else:
            as_date(column, distinct, day_first=continental or likely == ",")
            column.digits = all(BARE.fullmatch(value) for value in distinct)
            column.note = column.note or spellings(distinct)
        columns.append(column)
    return columns


def spellings(values: list[str]) -> str:
    """A note if one label is written in two ways, which would split its group."""
    seen: dict[str, str] = {}
    for value in values:
        first = seen.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        if first != value:
            return f"{first[:30]!a} is also written {value[:30]!a}"
    return ""


def decimal_marks(values: list[str]) -> list[str]:
    """The decimal marks under which the values are numbers, but for a few strays."""
    if not values or not any(map(is_value, values[:10])):
        return []
    units = {re.sub(r"[-+\u2212().,'\u2019\d\s]", "", value) for value in values if DECORATED.fullmatch(value)}
    if len(units - {""}) > 1:
        return []  # 5 kg and 300 g, or 12 Elm and 14 Oak
    fits = {mark: sum(is_number(value, mark) for value in values) for mark in BY_DECIMAL_MARK}
    best = max(fits.values())
    return [mark for mark, count in fits.items() if count == best >= 0.8 * len(values)]


def is_number(value: str, mark: str) -> bool:
    """Whether the value is a number with that decimal mark."""
    found = DECORATED.fullmatch(value)
    if found:
        return bool(BY_DECIMAL_MARK[mark].fullmatch(found[1]))
    return bool(PLAIN.fullmatch(value if mark == "." else value.replace(".", "?").replace(",", ".")))


def as_number(column: Column, values: list[str], mark: str) -> None:
    """Fill in a column of numbers."""
    column.kind, column.form = "number", mark
    column.whole = not any(mark in value or re.search(r"(?i)\de|inf", value) for value in values)
    column.grouped = any(("," if mark == "." else ".") in value for value in values)
    column.untidy = not all(BARE.fullmatch(value) or PLAIN.fullmatch(value) for value in values)
    strays = [value for value in values if not is_number(value, mark)]
    if strays:
        column.untidy, column.note = True, f"some cells are not plain numbers, such as {strays[0][:30]!r}"
    elif re.search(r"(?i)\b(date|datum|day|fecha)\b", column.name.replace("_", " ")) and all(
        re.fullmatch(r"[2-6]\d{4}(\.\d+)?", value) for value in values
    ):
        column.kind, column.form = "date", SERIAL


def doubt_marks(column: Column, values: list[str], *, continental: bool) -> None:
    """Note that 1,234 can be read two ways, as can 1.234 in a continental file."""
    for value in values:
        if "," in value or (continental and "." in value):
            role = "a decimal mark" if column.form in value else "a thousands mark"
            column.note = f"{value!r} is ambiguous and is read with {role}: print that assumption"
            return


def as_date(column: Column, values: list[str], *, day_first: bool) -> None:
    """Fill in a column of dates, if that is what the values are."""
    if not is_value(values[0]) and "年" not in values[0]:
        return
    sample = values[:: len(values) // 400 + 1]
    times = TIMES[1:] if ":" in values[0] else TIMES[:1]
    forms = [day + time for day in DAYS for time in times if all(parses(value, day + time) for value in sample)]
    if not forms:
        return
    column.kind, column.form = "date", forms[0]
    if len(forms) > 1 and forms[1].startswith("%m"):
        firsts, seconds = ({int(re.split(r"\D", value)[i]) for value in sample} for i in (0, 1))
        if not (firsts == {1} or (seconds != {1} and (day_first or "." in forms[0][:3]))):
            column.form = forms[1]
        order = "day" if column.form.startswith("%d") else "month"
        column.note = f"{values[0]!r} is ambiguous and is read {order} first: print that assumption"
    elif column.form.startswith("%d"):
        column.note = "day first"


def parses(value: str, form: str) -> bool:
    """Whether the value is a date of that format."""
    try:
        datetime.strptime(value, form)
    except ValueError:
        return False
    return True
