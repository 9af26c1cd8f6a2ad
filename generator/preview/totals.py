"""Finds the rows that are not data: totals, and notes below the table.

A row is left out only on two signs, such as its label and its arithmetic. One sign earns a note.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from cells import is_number, is_word, number
from columns import Column
from header import Row, cell_at, filled

WORDS = (
    "total totals totale totales totalt totaal sum summe summa suma soma gesamt insgesamt ergebnis gesamtergebnis "
    "razem ogółem celkem spolu összesen yhteensä toplam ukupno jumlah итог итого всего всього разом σύνολο المجموع "
    "الإجمالي รวม overall all both tot"
).split()
EVERYDAY = {"all", "both", "tot"}  # these say little alone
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


def best_sum(stops: list[Stop], k: int, tolerance: float) -> tuple[list[float], int]:
    """Which of a stop's values are the sum of the rows just above or below it, and of how many rows."""
    own = stops[k].values
    best: tuple[list[float], int] = ([], 0)
    reach = MAX_REACH if 3 < k < len(stops) - 5 else len(stops)  # a grand total is near an end
    for step in (-1, 1):
        sums, count = [0.0] * len(own), 0
        for j in range(k, max(-1, k - reach), -1) if step < 0 else range(k + 1, min(len(stops), k + reach)):
            passed = stops[j if step < 0 else j - 1]
            if passed is not stops[k] and any(passed.values) and not (passed.total if step < 0 else passed.labelled):
                sums, count = [a + (b or 0) for a, b in zip(sums, passed.values)], count + 1
            sums, count = [a + b for a, b in zip(sums, stops[j].sums)], count + stops[j].count
            equal = [a for a, b in zip(own, sums) if a and math.isclose(a, b, rel_tol=tolerance)]
            if equal and (len(equal), count) > (len(best[0]), best[1]):
                best = equal, count
            if len(best[0]) == sum(map(bool, own)) and best[1] > 1:
                return best
    return best


@dataclass
class Suspect:
    """What speaks for a row's being a total."""

    stop: Stop
    kind: object  # rows of one kind, such as all that are called Subtotal, are judged together
    digits: int  # that its sums have, if it adds up: the more, the less likely that is chance
    needed: float  # digits, over all of its kind, for it to be left out
    signs: int  # without the arithmetic


def weigh(stops: list[Stop], k: int, columns: list[Column], typed: list[int], rows: int, called: int) -> Suspect:
    """Weigh a row's label and its arithmetic, in a table of so many rows, so many of which are called totals."""
    stop = stops[k]
    stated, last = sum(map(bool, stop.values)), k == len(stops) - 2 and not stops[-1].count
    lacks = tuple(
        c.at for c in columns if c.kind == "text" and not cell_at(stop.row, c.at) and 2 * c.tally.empty(rows) <= rows
    )

    def digits(tolerance: float, share: float, fewest: int) -> int:
        equal, count = best_sum(stops, k, tolerance)
        lengths = [len(f"{value:.12g}".replace(".", "").lstrip("-0")) for value in equal]
        if len(equal) < stated:  # a flag of 0 or 1 adds up all the time
            lengths = [length for length in lengths if length > 1]
        return sum(lengths) * (count >= fewest and len(lengths) >= share * stated)

    if (labelled := label_of(stop.row)) is None:
        if lacks:
            return Suspect(stop, lacks, digits(1e-9, 1, 2), 3, 0)
        found_digits = digits(1e-9, 1, 3)
        return Suspect(stop, k, found_digits * (found_digits > 1), math.inf, 0)
    at, found = labelled
    word, rest = found[found.lastindex or 0], (found.string[: found.start()] + found.string[found.end() :])
    rest = re.sub(r"^\W*(for |of )?|\(.*\)|\W*$", "", rest)
    if any(cell.strip().lower() not in stop.labels for cell in stop.row[:at] if cell.strip()):
        # It has an id, a date or a name of its own, as the claim whose damage is "total" has.
        return Suspect(stop, k, digits(1e-9, 0.5, 2) * (word not in EVERYDAY), math.inf, int(last and not rest))
    if word in EVERYDAY or (rest and rest not in stop.labels):  # Total Wine, or Total revenue
        near = word not in EVERYDAY and (last or digits(0.05, 1, 2) > 1)
        return Suspect(stop, (at, found.string), digits(1e-9, 0.5, 2), 2, int(near))
    only_totals_lack = any(columns[lacking].tally.empty(rows) <= called for lacking in lacks)
    sure = (
        at in typed
        or only_totals_lack
        or BEYOND_DOUBT.fullmatch(word)
        or (last and stop.values and len(filled(stop.row)) == 1)
    )
    return Suspect(stop, (at, word), digits(1e-3, 0, 1 if rest or last else 2), 1, 1 + bool(sure))


def find_totals(
    rows: Iterable[Numbered], indexes: set[int], columns: list[Column], typed: list[int], count: int
) -> tuple[list[Numbered], list[Numbered]]:
    """Of the rows with those indexes, the totals and the rows that may be."""
    stops = add_up(rows, indexes, [column for column in columns if column.kind == "number"][-MAX_SUMMED:])
    called = sum(stop.labelled for stop in stops)
    kinds: dict[object, list[Suspect]] = {}
    for k, stop in enumerate(stops):
        if stop.index in indexes:
            suspect = weigh(stops, k, columns, typed, count, called)
            stop.total = suspect.signs > 1 or (suspect.digits > 0 and suspect.needed < math.inf)
            kinds.setdefault(suspect.kind, []).append(suspect)
    totals, doubtful = [], []
    for alike in kinds.values():
        # A label whose rows mostly do not add up is a category, and the few that do are chance.
        usual = 2 * sum(suspect.digits > 0 for suspect in alike) > len(alike)
        digits = usual * sum(suspect.digits for suspect in alike)
        for suspect in alike:
            if suspect.signs > 1 or (suspect.digits and digits >= suspect.needed):
                totals.append((suspect.stop.index, suspect.stop.row))
            elif (suspect.signs and (len(alike) == 1 or suspect.needed == 1)) or (usual and suspect.digits):
                doubtful.append((suspect.stop.index, suspect.stop.row))
    return sorted(totals), sorted(doubtful)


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
        prose = prose or (text.endswith((".", ":")) and len(text.split()) > 3)
        signs = marked + apart + (len(row) < width) + (first in typed) + prose
        if signs > 1 and (certain or totals or text not in ("Max", "Min")):  # those are also people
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
        return not any(is_number(cell_at(row, at)) for at in typed)
    return len(own) == 1 and width > 1 and is_word(text)
