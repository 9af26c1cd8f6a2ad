"""What one cell's text can be: missing, a number or a date."""

from __future__ import annotations

import json
import re
from datetime import datetime

# These mean "no value" among numbers and dates. Among text they may be labels, as NA is of a region.
MISSING = re.compile(
    r"(?i)\s*(?:n[./]?[ad]\.?|-?nan|null|none|nil|tb[acd]|missing|unknown|k\.a\.|<na>|\\n"
    r"|[-\u2013\u2014?]{1,3}|\.{1,3}|#[a-z/0]+[!?]?)?\s*"
)
THOUSANDS = {".": r"[,'’\s]", ",": r"[.'’\s]"}  # by decimal mark
CURRENCY = r"[A-Z]{0,2}[$€£¥￥₹₽₩₺₪₫฿円元]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|zł|Kč|kr"
# A number's digits, and what stands before and after them: signs, brackets and a unit.
PARTS = re.compile(
    rf"([-+−–(\s]*(?:(?:{CURRENCY})[-+−–(\s]*)?)([.,]?\d(?:[\d.,'’\s]*\d)?\.?(?:[eE][-+]?\d+)?|[Ii]nf(?:inity)?)"
    rf"([-)\s]*(?:(?:%|{CURRENCY}|(?<=\s)(?![A-Z][a-z]{{2}})[^\W\d]{{1,4}})[-)\s]*)?)"
)
SIGNS = {("", ""), ("+", ""), ("-", ""), ("−", ""), ("–", ""), ("(", ")"), ("", "-")}
DAYS = [
    *(f"%Y{s}%m{s}%d" for s in "-/."),
    *(f"{a}{s}{b}{s}{y}" for y in ("%Y", "%y") for s in "/.-" for a, b in (("%d", "%m"), ("%m", "%d"))),
    *(f"%d{s}{m}{s}{y}" for y in ("%Y", "%y") for s in " -" for m in ("%b", "%B")),
    *("%b %d, %Y", "%B %d, %Y", "%Y年%m月%d日"),
]
TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
DATE = re.compile(r"\d{1,4}[-/. 年]\w{1,9}[-/. 月]\d{1,4}(?:\b|[T日]).*|[A-Z][a-z]+ \d+, \d{4}.*|\d{4}-\d\d")


class Stamp(str):
    """The text of a workbook cell that is stored as a count of days."""

    __slots__ = ()


def quoted(text: str) -> str:
    """The text as a Python literal."""
    return json.dumps(text, ensure_ascii=False)


def shown(text: str, limit: int = 40) -> str:
    """The start of a text, quoted, on one line."""
    line = " ".join(text.split())
    return quoted(line[:limit] + "…" * (len(line) > limit))


def counted(count: int, noun: str) -> str:
    """A count and its noun, as in "1 row" and "2 rows"."""
    return f"{count} {noun}{'s' * (count != 1)}"


def digits(mark: str, *, grouped: bool = True) -> str:
    """The pattern of a number with that decimal mark, without its sign. The reading code uses it too."""
    point, comma = re.escape(mark), THOUSANDS[mark]
    plain = rf"(?:\d+{point}?\d*|{point}\d+)(?:[eE][-+]?\d+)?|[Ii]nf(?:inity)?"
    return rf"[1-9]\d?\d?(?:{comma}\d\d\d?)*{comma}\d\d\d(?:{point}\d+)?|{plain}" if grouped else plain


DIGITS = {mark: re.compile(digits(mark)) for mark in THOUSANDS}
PLAIN = re.compile(rf"(?a)[ \t]*[-+]?(?:{digits('.', grouped=False)})[ \t]*")  # as pandas reads unaided


def is_number(cell: str) -> bool:
    """Whether the whole cell is a number, with either decimal mark."""
    found = PARTS.fullmatch(cell)
    return found is not None and any(pattern.fullmatch(found[2]) for pattern in DIGITS.values())


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return is_number(cell) or bool(DATE.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    """Whether a cell holds text that is neither a value nor a mark for a missing one."""
    return not MISSING.fullmatch(cell) and not is_value(cell)


def number(cell: str, mark: str) -> float | None:
    """The cell's value, if it is wholly a number with that decimal mark."""
    if mark == "." and PLAIN.fullmatch(cell):
        return float(cell)
    found = PARTS.fullmatch(cell)
    if not found or not DIGITS[mark].fullmatch(found[2]):
        return None
    value = float(re.sub(THOUSANDS[mark], "", found[2]).replace(",", "."))
    return -value if re.search("[-−–(]", found[1] + found[3]) else value


def parses(value: str, form: str) -> bool:
    """Whether the value is a date of that format."""
    try:
        datetime.strptime(value, form)
    except ValueError:
        return False
    return True
