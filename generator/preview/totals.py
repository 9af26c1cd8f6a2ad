"""Finds the rows that are not data: totals, and notes below the table.

A row is left out only on two signs, such as its label and its arithmetic. One sign earns a note.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from cells import is_value, is_word, number
from columns import Column
from header import Row, cell_at, filled

WORDS = (
    "total totals totale totales totalt totaal sum summe summa suma soma gesamt insgesamt ergebnis gesamtergebnis "
    "razem ogółem celkem spolu összesen yhteensä toplam ukupno jumlah итог итого всего всього разом σύνολο المجموع "
    "الإجمالي รวม overall all"
).split()
UNSPACED = "合計 小計 総計 總計 合计 小计 总计 汇总 集計 합계 소계 총계".split()  # these need not stand apart
PREFIX = r"(?:(?:grand|sub|sous|zwischen|gesamt|end|eind|genel|ara)[ -]?)?"
NAME = rf"{PREFIX}(?:{'|'.join(WORDS)})(?: général| general| geral)?"
# A label that starts or ends with such a word. It is tried on lower case.
LABEL = re.compile(rf"^\W*({NAME})\b|\b({NAME})\W*$|({'|'.join(UNSPACED)})")
BEYOND_DOUBT = re.compile(r"(grand|sub|sous)[ -]?total|zwischensumme|gesamtergebnis|小計|小计|소계")
STATISTIC = re.compile(r"(?i)(average|avg|mean|median|count|min(imum)?|max(imum)?|mittelwert|durchschnitt|moyenne)\W*")
REMARK = re.compile(
    r"(?i)(\w+ )?(sources?|notes?|quelle|stand|fuente|nota|hinweis|источник|注|出典)\s*\d*[:：]|[*#©†]+\s|```"
    r"|(\w+ )?(generated|exported|printed|downloaded|updated|prepared)( on| at| by| from|:)|\(\d+ rows?\b|end of report"
)
MAX_SUMMED = 8  # columns
MAX_REACH = 200  # how many subtotals a total may be from its first row

Numbered = tuple[int, Row]


@dataclass
class Stop:
    """A row at which a sum may end or begin, and the rows since the last such."""

    index: int
    row: Row
    values: list[float | None]
    sums: list[float]
    count: int
    labelled: bool = False  # as a total
    labels: set[str] = field(default_factory=set)  # of the rows on either side
    total: bool = False


def label_of(row: Row) -> tuple[int, re.Match[str]] | None:
    """The column of the first cell that may call its row a total, and the match."""
    for at, cell in enumerate(row):
        if found := LABEL.search(cell.strip().lower()):
            return at, found
    return None


def total_labels(cells: set[str]) -> set[str]:
    """Those of the cells that may call their row a total. Few do, so a quick search comes first."""
    text = "\n".join(cells).lower()
    words = [word for word in WORDS + UNSPACED if word in text]
    return {cell for word in words for cell in cells if word in cell.lower() and label_of([cell])}


def add_up(rows: Iterable[Numbered], suspects: set[int], numbers: list[Column]) -> list[Stop]:
    """Sum the columns between the suspects. An empty row, or one with no numbers, also parts two sums."""
    stops: list[Stop] = []
    sums, count, previous = [0.0] * len(numbers), 0, list[str]()
    for index, row in rows:
        values = [number(row[c.at], c.form) if c.at < len(row) else None for c in numbers]
        if index in suspects or (count and not any(value is not None for value in values)):
            labels = {cell.strip().lower() for cell in previous}
            stops.append(Stop(index, row, values, sums, count, bool(label_of(row)), labels))
            sums, count, previous = [0.0] * len(numbers), 0, row
            continue
        if stops and not count:
            stops[-1].labels.update(cell.strip().lower() for cell in row)
        if any(value is not None for value in values):
            sums, count, previous = [a + (b or 0) for a, b in zip(sums, values)], count + 1, row
    return [*stops, Stop(-1, [], [None] * len(numbers), sums, count)]


def best_sum(stops: list[Stop], k: int, tolerance: float) -> tuple[int, int]:
    """In how many columns a stop is the sum of the rows just above or below it, and of how many rows."""
    own, best = stops[k].values, (0, 0)
    reach = MAX_REACH if 3 < k < len(stops) - 5 else len(stops)  # a grand total is near an end
    for step in (-1, 1):
        sums, count = [0.0] * len(own), 0
        for j in range(k, max(-1, k - reach), -1) if step < 0 else range(k + 1, min(len(stops), k + reach)):
            passed = stops[j if step < 0 else j - 1]
            if passed is not stops[k] and any(passed.values) and not (passed.total if step < 0 else passed.labelled):
                sums, count = [a + (b or 0) for a, b in zip(sums, passed.values)], count + 1
            sums, count = [a + b for a, b in zip(sums, stops[j].sums)], count + stops[j].count
            equal = sum(1 for a, b in zip(own, sums) if a and math.isclose(a, b, rel_tol=tolerance))
            best = max(best, (equal, count) if equal else best)
            if best[0] == sum(map(bool, own)) and best[1] > 1:
                return best
    return best


def judge(stops: list[Stop], k: int, columns: list[Column], typed: list[int], rows: int) -> int:
    """How many signs there are that a stop is a total."""
    stop = stops[k]
    stated = sum(map(bool, stop.values))
    labelled = label_of(stop.row)
    if labelled is None:
        equal, count = best_sum(stops, k, 1e-9)
        if not stated or equal < stated or count < 3:
            return 0
        rare = equal > 1 or any(len(f"{value:g}".replace(".", "").strip("-0")) > 2 for value in stop.values if value)
        return int(rare) + (not any(map(is_word, stop.row)) and any(c.kind == "text" for c in columns))

    at, found = labelled
    word, rest = found[found.lastindex or 0], (found.string[: found.start()] + found.string[found.end() :])
    rest = re.sub(r"^\W*(for |of )?|\(.*\)|\W*$", "", rest)
    if word == "all" or (rest and rest not in stop.labels):  # Total Wine, or Total revenue
        equal, count = best_sum(stops, k, 1e-9)
        return 2 if count > 1 and equal >= min(stated, 2) and (word != "all" or count > 2) else 0
    equal, count = best_sum(stops, k, 1e-3)
    last = k == len(stops) - 2 and not stops[-1].count
    if count > 1 or (equal and (rest or last)):
        return 2
    # Without the arithmetic: its label stands among dates or numbers, or it lacks labels that nearly all rows have.
    lacks = any(
        not cell_at(stop.row, c.at) and c.tally.empty(rows) < min(len(stops), rows / 2)
        for c in columns
        if c.kind == "text"
    )
    return 1 + bool(at in typed or lacks or BEYOND_DOUBT.fullmatch(word) or (last and not stated))


def find_totals(
    rows: Iterable[Numbered], suspects: set[int], columns: list[Column], typed: list[int], count: int
) -> tuple[list[Numbered], list[Numbered]]:
    """The suspects that are totals, and those that may be."""
    numbers = [column for column in columns if column.kind == "number"][-MAX_SUMMED:]
    stops = add_up(rows, suspects, numbers)
    doubtful = []
    for k, stop in enumerate(stops):
        signs = judge(stops, k, columns, typed, count) if stop.index in suspects else 0
        stop.total = signs > 1
        if signs == 1:
            doubtful.append((stop.index, stop.row))
    return [(stop.index, stop.row) for stop in stops if stop.total], doubtful


def find_remarks(
    last: list[Numbered], totals: set[int], typed: list[int], width: int
) -> tuple[list[Numbered], list[Numbered]]:
    """Among the last rows, the notes that close the table, and the rows that may be such."""
    closing = len(last)
    while closing > 1 and (last[closing - 1][0] in totals or is_loose(last[closing - 1][1], typed, width)):
        closing -= 1
    certain: list[Numbered] = []
    doubtful: list[Numbered] = []
    apart = False
    for (before, _), (index, row) in zip(last[closing - 1 :], last[closing:]):
        apart = apart or before in totals or index > before + 1
        if index in totals:
            continue
        first = filled(row)[0]
        text = row[first].strip()
        marked = 2 * bool(REMARK.match(text)) + bool(STATISTIC.fullmatch(text))
        prose = len(text.split()) > 4 + max(len(cell_at(other, first).split()) for _, other in last[:closing])
        signs = (
            marked
            + apart
            + (len(row) < width)
            + (first in typed)
            + (prose or text.endswith((".", ":")) and " " in text)
        )
        if signs > 1:
            certain.append((index, row))
            apart = True
        elif signs and not any(cell_at(other, first) == text for _, other in last[:closing]):
            doubtful.append((index, row))
    return certain, doubtful


def is_loose(row: Row, typed: list[int], width: int) -> bool:
    """Whether a row could be a note: one piece of text, or something that starts as notes and statistics do."""
    own = filled(row)
    text = row[own[0]].strip()
    if STATISTIC.fullmatch(text):
        return bool(typed)
    if REMARK.match(text) and (len(row) < width or len(own) < width or typed):
        return not typed or not all(is_value(cell_at(row, at)) for at in typed)
    return len(own) == 1 and width > 1 and is_word(text)
