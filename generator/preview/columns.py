"""Decides what each column holds. A cell becomes a number or a date only if it is wholly one."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from cells import CURRENCY, DATE, DAYS, DIGITS, PARTS, PLAIN, SIGNS, TIMES, counted, is_number, number, parses, shown
from tally import MAX_VALUES, Tally, is_gap

SERIAL = "serial"  # days since an epoch, as spreadsheets count
ISO = "ISO8601"
ISO_SHAPE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(Z|[-+]\d\d:?\d\d)?)?")
EPOCH = datetime(1899, 12, 30)
CODE = re.compile(r"[A-Z]{1,2}|\d+[A-Za-z]\w*|[A-Za-z]+-?\d[\w-]*")  # X, 12B, A-7


@dataclass
class Column:
    """What one column holds."""

    at: int
    name: str
    tally: Tally
    kind: str = "text"  # or "number", "date" or "empty"
    form: str = ""  # a number's decimal mark, or a date's format
    unit: str = ""
    whole: bool = False
    groups: set[str] = field(default_factory=set)  # its thousands marks
    untidy: bool = False  # it has more than digits, marks and a leading sign
    strays: int = 0  # cells among numbers that are none, and stay text
    zoned: bool = False
    merged: list[tuple[int, int]] = field(default_factory=list)  # the first and last rows of each label
    notes: list[str] = field(default_factory=list)  # for the model and the person
    advice: str = ""  # for the model

    def note(self, text: str) -> None:
        """Add a sentence about this column."""
        self.notes.append(f"In {shown(self.name)}, {text}.")


@dataclass
class Reading:
    """A column's cells as numbers with one decimal mark."""

    mark: str
    parts: dict[str, re.Match[str]]  # by shape, of those that fit
    count: int


def readings(tally: Tally, *, workbook: bool) -> list[Reading]:
    """The one or two readings that the most cells fit, if most cells fit any."""
    filled = tally.filled()
    parts = {shape: found for shape in filled if (found := PARTS.fullmatch(shape))}
    both = []
    for mark, pattern in DIGITS.items():
        fitting = {shape: found for shape, found in parts.items() if pattern.fullmatch(found[2])}
        if workbook and mark == ",":  # a stored 1.234 is never a thousand
            fitting = {
                shape: found for shape, found in fitting.items() if "." not in shape or not PLAIN.fullmatch(shape)
            }
        both.append(Reading(mark, fitting, sum(filled[shape] for shape in fitting)))
    most = max(reading.count for reading in both)
    return [
        reading for reading in both if reading.count == most and 2 * most >= max(1, sum(filled.values()) + tally.others)
    ]


def study(names: list[str], tallies: list[Tally], *, separator: str) -> list[Column]:
    """Describe each column. The separator is empty for a workbook."""
    possible = [readings(tally, workbook=not separator) for tally in tallies]
    certain = {found[0].mark for found in possible if len(found) == 1}
    likely = next(iter(certain)) if len(certain) == 1 else "," if separator == ";" else "."
    if separator == ",":
        likely = "."
    day_first = day_order(tallies)
    columns = []
    for at, (name, tally, found) in enumerate(zip(names, tallies, possible)):
        column = Column(at, name, tally)
        if not tally.filled() and not tally.others:
            column.kind = "text" if tally.gaps() else "empty"
        elif found:
            as_number(column, min(found, key=lambda reading: reading.mark != likely))
            doubtful = len(found) > 1 and certain != {column.form}
            if column.kind == "number" and (doubtful or separator == column.form):
                doubt_mark(column, usual=column.form == "." and separator != ";")
        else:
            as_date(column, day_first, continental=separator == ";" or likely == ",")
        tell_gaps(column)
        if column.kind == "text":
            tell_spellings(column)
        columns.append(column)
    return columns


def unit_of(found: re.Match[str]) -> str:
    """The currency or unit beside a number's digits."""
    return re.sub(r"[-+−–()\s]", "", found[1] + found[3])


def signs_of(found: re.Match[str]) -> tuple[str, str]:
    """The signs and brackets before and after a number's digits."""
    return re.sub(r"[^-+−–()]", "", found[1]), re.sub(r"[^-+−–()]", "", found[3])


def as_number(column: Column, reading: Reading) -> None:
    """Fill in a column of numbers, unless they are codes or of several units."""
    filled, example = column.tally.filled(), column.tally.examples
    units: Counter[str] = Counter()
    for shape, found in reading.parts.items():
        units[unit_of(found)] += filled[shape] * (shape.strip() != "0")
    named = [unit for unit in units if unit]
    odd = [s for s, found in reading.parts.items() if signs_of(found) not in SIGNS or ".-" in s]
    unit = named[0] if named else ""
    money = bool(re.fullmatch(CURRENCY, unit))
    # 0.3 among 50%, or 5 k among 300: the scales may differ
    if len(named) > 1 or odd or (not money and 0 < units[""] <= units[unit] and unit):
        samples = odd[:1] or [next(s for s, found in reading.parts.items() if unit_of(found) == u) for u in units][:2]
        column.note(f"cells such as {' and '.join(shown(example[s]) for s in samples)} are not alike, so all stay text")
        return
    if units[""] and not money:
        unit = ""
    fitting = {shape: found for shape, found in reading.parts.items() if unit_of(found) in ("", unit)}
    strays = [shape for shape in filled if shape not in fitting]
    if mixed := [shape for shape in strays if PLAIN.fullmatch(shape)]:
        column.note(f"cells such as {shown(example[mixed[0]])} have another decimal mark than most, so all stay text")
        return
    count = sum(filled[shape] for shape in strays) + column.tally.others
    bodies = [found[2] for found in fitting.values()]
    whole = not any(reading.mark in body or re.search("[eEn]", body) for body in bodies)
    lettered = [body for body in bodies if "E" in body]
    whole = whole or bool(lettered) and all(re.fullmatch(r"\d+(E\d+)?", body) for body in bodies)
    if whole and not unit and are_codes(column, bodies, strays, count):
        column.advice = "digits, kept as text"
        if strays:
            column.advice = (
                f"numbers, all kept as text because of {counted(count, 'cell')} such as {shown(example[strays[0]])}"
            )
        return

    column.kind, column.form, column.unit, column.whole, column.strays = "number", reading.mark, unit, whole, count
    column.groups = set(re.findall(r"[.,'’\s]", "".join(bodies))) - {reading.mark}
    column.untidy = not all(re.fullmatch(r"(?a)[ \t]*[-+]?[\w.,+-]*[\w.][ \t]*", shape) for shape in fitting)
    column.untidy |= bool(unit or strays)
    if unit and (units[""] or not money):
        column.note(f"{shown(unit)} is taken off the numbers, in {counted(units[unit], 'cell')}")
    negative = next((s for s, found in fitting.items() if signs_of(found)[1]), None)
    if negative:
        column.note(f"cells such as {shown(example[negative])} are read as negative")
    if strays:
        cells = ", ".join(shown(example[shape]) for shape in strays[:3])
        column.note(f"{counted(count, 'cell')} cannot be read as a number, and no sum can include such text: {cells}")
    elif (
        re.search(r"(?i)(^|(?<!to)[\W_])(date|datum|fecha)$", column.name) and not column.untidy and reading.mark == "."
    ):
        if all(re.fullmatch(r"[2-6]\d{4}(\.\d+)?", example[shape].strip()) for shape in fitting):
            column.kind, column.form = "date", SERIAL
            column.note(f"numbers such as {shown(example[next(iter(fitting))])} are read as a spreadsheet's dates")


def are_codes(column: Column, bodies: list[str], strays: list[str], count: int) -> bool:
    """Whether whole numbers are names, as postcodes, phone numbers and room numbers are."""
    longest = max(map(len, bodies))
    if any(re.match(r"0\d\d|\d+E", body) for body in bodies) or (longest > 18 and all(map(str.isdigit, bodies))):
        return True
    if all(body.count(".") == 3 for body in bodies):
        return True  # network addresses
    if longest > 15 and all(map(str.isdigit, bodies)) and not all(map(is_number, column.tally.shapes)):
        return True  # with a gap they would be floats, and lose their last digits
    if longest > 10 and len(set(map(len, bodies))) == 1 and re.search(r"[.\s]", bodies[0]):
        return True
    many = count > max(2, sum(column.tally.shapes.values()) // 5)
    return bool(strays) and (many or all(CODE.fullmatch(shape.strip()) for shape in strays))


def doubt_mark(column: Column, *, usual: bool) -> None:
    """Note that 1,234 can be read two ways, and so can 1.234 where that is not the usual decimal."""
    shapes = column.tally.filled()
    if any("." not in shape for shape in shapes) and any(
        re.search(r"\.\d\d0", column.tally.examples[s]) for s in shapes
    ):
        usual = False  # 1.200 beside 950
    for shape in column.tally.filled():
        if ("," in shape or ("." in shape and not usual)) and number(shape, column.form) is not None:
            role = "a decimal mark" if column.form in shape else "a thousands mark"
            column.note(f"{shown(column.tally.examples[shape])} is ambiguous, and is read with {role}")
            return


def day_order(tallies: list[Tally]) -> bool | None:
    """Whether the file's dates put the day first, if some date shows it and none shows the opposite."""
    text = "\n".join(value.strip() for tally in tallies for value in tally.values)
    late, any_part = r"(?:1[3-9]|2\d|3[01])[/.-]", r"\d\d?[/.-]"
    first, second = (bool(re.search(rf"(?m)^{start}\d{{4}}$", text)) for start in (late + any_part, any_part + late))
    return first if first != second else None


def as_date(column: Column, day_first: bool | None, *, continental: bool) -> None:
    """Fill in a column of dates, if every cell is a date of one format."""
    tally = column.tally
    filled = tally.filled()
    samples = [tally.examples[shape].strip() for shape in filled]
    dated = sum(count for shape, count in filled.items() if DATE.fullmatch(shape.strip()))
    if tally.others or len(tally.values) > MAX_VALUES or 2 * dated <= sum(filled.values()):
        return
    days = [day.strip() for day in tally.values if not is_gap(day)]
    forms = [form for form in DAYS if all(parses(day, form) for day in days)]
    if any(re.fullmatch(r"\d\.\d\d?\.\d\d?|\d\d\.\d\.\d\d?", day) for day in days):
        return  # versions, such as 1.2.10
    iso = [ISO_SHAPE.fullmatch(sample) for sample in samples]
    zones = {found[1] is not None for found in iso if found}
    if forms and all(iso) and len(zones) == 1:
        column.kind, column.form, column.zoned = "date", ISO, zones == {True}
        if any(found and found[1] and found[1].strip("Z+0:") for found in iso):
            column.note("times with an offset are turned into UTC, which can change their day")
        return
    forms = [day + time for day in forms for time in TIMES if all(parses(sample, day + time) for sample in samples)]
    if not forms:
        if any(parses(day, form) for day in days[:3] for form in DAYS):
            column.note("the dates do not all fit one format, so they stay text")
        return
    short = "%y" in forms[0]
    if short and ("%d-%m" in forms[0] or "%m-%d" in forms[0] or any(is_far(day) for day in days)):
        column.note(f"the year in dates such as {shown(samples[0])} is in doubt, so they stay text")
        return
    column.kind, column.form = "date", forms[0]
    if len(forms) > 1 and forms[1].startswith("%m"):
        firsts, seconds = ({int(re.split(r"\D", day)[i]) for day in days} for i in (0, 1))
        if day_first is None:
            day_first = firsts == {1} or (seconds != {1} and (continental or "." in forms[0][:3]))
        if not day_first:
            column.form = forms[1]
        order = "day" if column.form.startswith("%d") else "month"
        column.note(f"{shown(samples[0])} is ambiguous, and is read {order} first")
    elif short:
        column.note(f"the last two digits of dates such as {shown(samples[0])} are read as the year")


def is_far(day: str) -> bool:
    """Whether a year of two digits would be read as more than ten years ahead."""
    return datetime.now().year % 100 + 10 < int(day[-2:]) < 69


def tell_gaps(column: Column) -> None:
    """Note the marks that become missing values, and those that stay labels."""
    gaps: Counter[str] = Counter()
    for mark, count in column.tally.gaps().items():
        gaps[mark.strip()] += count
    del gaps[""]
    if not gaps:
        return
    marks, cells = ", ".join(map(shown, list(gaps)[:5])), counted(sum(gaps.values()), "cell")
    if column.kind == "text" and not column.tally.filled() and not column.tally.others:
        column.note(f"there is only {marks}, which is kept as a label")
    elif column.kind == "text":
        column.advice = column.advice or f"{marks} in {cells} is kept as a label, and may mean missing"
    else:
        column.note(f"{marks} is read as missing, in {cells}")


def tell_spellings(column: Column) -> None:
    """Note a label that is written in two ways, which would split its group."""
    seen: dict[str, str] = {}
    for value in map(str.strip, column.tally.values):
        first = seen.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        if first != value and len(value) > 1 and first:
            column.note(f"{shown(first)} is also written {shown(value)}")
            return
