"""Finds a table's headings. They are its first row, as for pandas, unless the rows show otherwise."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field

from cells import DATE, counted, is_value, is_word, number, shown

Row = list[str]
Range = tuple[int, int, int, int]  # merged cells: the first row and column, and the last

MAX_TITLE_ROWS = 40
BRACKETED = re.compile(r"\s*[(\[].*[)\]]\s*")
CORNER = re.compile(r"(?i)id|name|item|product|region|country|city|store|shop|team|group|category|type|sample|month")
YEAR = re.compile(r"(19|20)\d\d")


@dataclass
class Header:
    """Where a table starts. Rows are counted from 0, empty ones included."""

    top: int  # the first row of headings
    start: int  # the first row of data; the same if there are no headings
    titles: Row
    typed: list[int]  # the columns of numbers or dates
    joined: bool  # the titles come from several rows
    notes: list[str] = field(default_factory=list)


def filled(row: Row) -> list[int]:
    """The columns in which a row holds something."""
    return [at for at, cell in enumerate(row) if cell.strip()]


def cell_at(row: Row, at: int) -> str:
    """A cell without its spaces. Past the row's end it is empty."""
    return row[at].strip() if at < len(row) else ""


def quote_row(row: Row) -> str:
    """A row's start, for a note."""
    return shown(" ".join(row))


class Head:
    """The first rows of a file, which must hold something."""

    def __init__(self, rows: list[Row], merged: list[Range]) -> None:
        """Learn from the later rows which columns hold values."""
        self.rows, self.merged = rows, merged
        self.used = [i for i, row in enumerate(rows) if filled(row)]
        body = [rows[i] for i in self.used[len(self.used) // 3 or 1 :]]
        self.typed = [
            at
            for at in range(max(map(len, body), default=0))
            if sum(is_value(cell_at(row, at)) - is_word(cell_at(row, at)) for row in body) >= 0
            and any(is_value(cell_at(row, at)) for row in body)
        ]
        self.usual = max(Counter(len(filled(row)) for row in body).items(), key=lambda p: p[::-1], default=(0, 0))[0]

    def values(self, i: int) -> list[int]:
        """The typed columns in which a row has a value."""
        return [at for at in self.typed if is_value(cell_at(self.rows[i], at))]

    def words(self, i: int) -> list[int]:
        """The typed columns in which a row has a word."""
        return [at for at in self.typed if is_word(cell_at(self.rows[i], at))]

    def is_data(self, i: int) -> bool:
        """Whether a row is like those below: wide, with values and no words in the typed columns."""
        wide = len(filled(self.rows[i])) >= max(0.6 * self.usual, min(self.usual, 2))
        return wide and bool(self.values(i)) and not self.words(i)

    def has_value_headings(self, i: int) -> bool:
        """Whether a row's values are headings: years or dates, a series, or beside a heading such as region."""
        row, below = self.rows[i], [self.rows[j] for j in self.used if j > i][:20]
        own = self.values(i)
        for kind in (YEAR, DATE):
            if own and all(kind.fullmatch(cell_at(row, at)) for at in own):
                others = [bool(kind.fullmatch(cell_at(other, at))) for other in below for at in own]
                return 2 * sum(others) < len(others)

        def rises(cells: Row) -> list[float]:
            series = [number(cell_at(cells, at), ".") for at in own]
            steps = [b - a for a, b in zip(series, series[1:]) if a is not None and b is not None]
            return steps if len(steps) == len(own) - 1 and all(step > 0 for step in steps) else []

        if not own:
            return False
        corner, labels = cell_at(row, 0), {case_of(cell_at(other, 0)) for other in below}
        if own[0] > 0 and (CORNER.fullmatch(corner) or (len(labels) == 1 and case_of(corner) not in labels)):
            return True
        steps = rises(row)
        if not steps or own != list(range(own[0], own[-1] + 1)):
            return False
        even = len(set(steps)) == 1 and (len(steps) > 1 or [cell_at(row, at) for at in own] in (["0", "1"], ["1", "2"]))
        return even or (len(steps) > 1 and not any(map(rises, below)))

    def replaces(self, i: int, earlier: int) -> bool:
        """Whether a row is the header, and an earlier one only a title or a detail of the export."""
        own, other = filled(self.rows[i]), filled(self.rows[earlier])
        if self.typed and len(self.words(i)) <= len(self.values(i)) and not self.has_value_headings(i):
            return False
        if len(own) > len(other) and (len(self.rows[earlier]) < len(self.rows[i]) - 1 or other == [0]):
            return True
        if not self.typed:
            return len(other) == 1 and len(own) > 2 and other[-1] < own[-1]
        after_gap = not filled(self.rows[i - 1]) and len(own) >= len(other) and self.words(i) == self.typed
        return after_gap or len(other) < 0.6 * len(own) or len(self.words(i)) > 2 * len(self.words(earlier)) > 0

    def spans(self, upper: int) -> bool:
        """Whether a row's headings each stand over several of the next row's."""
        if upper < 0 or upper + 1 >= self.used[-1]:
            return False
        above, below = self.rows[upper], self.rows[upper + 1]
        groups, parts = filled(above), filled(below)
        if not groups or groups in ([0], parts[:1]) or len(parts) < 2 or not self.typed:
            return False
        if any(top == upper == bottom and left < right for top, left, bottom, right in self.merged):
            return not self.is_data(upper + 1) or self.has_value_headings(upper + 1)
        titles = [cell_at(below, at) for at in parts]
        if self.values(upper + 1) and not all(YEAR.fullmatch(titles[i]) for i in (-2, -1)):
            return False
        if len(self.words(upper + 1)) + len(self.values(upper + 1)) < max(2, len(self.typed) - 1):
            return False
        gaps = any(at not in groups for at in parts if at > groups[0])
        repeats = len({cell_at(above, at) for at in groups}) < len(groups)
        return repeats or (gaps and (len(set(titles)) < len(titles) or groups[0] > 0 or parts[0] > 0))

    def is_units(self, i: int) -> bool:
        """Whether the row below the headings gives their units, such as (kg) or m/s."""
        own = filled(self.rows[i]) if i < self.used[-1] else []
        if not own or self.values(i) or not self.typed:
            return False
        if all(BRACKETED.fullmatch(self.rows[i][at]) for at in own):
            return True
        later = {cell_at(self.rows[j], at) for j in self.used if j > i for at in own}
        short = all(len(cell_at(self.rows[i], at)) <= 8 and cell_at(self.rows[i], at) not in later for at in own)
        return short and own == self.words(i) and (len(own) > 1 or own[0] > 0)

    def join(self, top: int, start: int) -> Row:
        """One title for each column, from several rows of headings."""
        width = max(map(len, self.rows[top:start]))
        parts: list[Row] = []
        for i in range(top, start):
            row = [cell_at(self.rows[i], at) for at in range(width)]
            wide = [(left, right) for first, left, _, right in self.merged if first == i and left < right]
            for at in range(1, width if i < start - 1 else 0):
                within = any(left < at <= right for left, right in wide) if wide else cell_at(self.rows[start - 1], at)
                if within and not row[at]:
                    row[at] = row[at - 1]
            parts.append(row)
        return [" ".join(dict.fromkeys(filter(None, titles))) for titles in zip(*parts)]


def case_of(label: str) -> tuple[bool, bool, bool]:
    """How a label is written: region, EAST, East or not at all."""
    return label.islower(), label.isupper(), not label


def find_header(rows: list[Row], merged: list[Range]) -> Header:
    """Find the headings among a file's first rows, and say what that leaves out or guesses."""
    head = Head(rows, merged)
    top = head.used[0]
    for before, i in itertools.islice(zip(head.used, head.used[1:-1]), MAX_TITLE_ROWS):
        if head.replaces(i, top):
            top = i
        elif head.is_data(i) and (head.is_data(before) or len(filled(rows[top])) >= head.usual > 2):
            break
    start, notes = top + 1, []
    while head.spans(top - 1):
        top -= 1
    while head.spans(start - 1):
        start += 1

    titles, joined = rows[top], start > top + 1
    if joined:
        titles = head.join(top, start)
        notes.append(f"The headings take {start - top} rows, which are joined, as in {shown(titles[-1])}.")
    elif head.values(top) and not head.words(top):
        if head.has_value_headings(top):
            if not all(YEAR.fullmatch(titles[at].strip()) for at in head.values(top)):
                notes.append(f"The row {quote_row(titles)} is taken for headings, and may be data.")
        else:
            start, titles = top, []
            notes.append(f"The row {quote_row(rows[top])} is taken for data, and may be headings.")
    if start > top and head.is_units(start):
        notes.append(f"1 row of units is left out: {quote_row(rows[start])}.")
        start += 1
    above = [rows[i] for i in head.used if i < top and not re.fullmatch(r"sep=.?", "".join(rows[i]))]
    if above:
        notes.insert(0, f"Left out above the headings: {counted(len(above), 'row')}, from {quote_row(above[0])}.")
    return Header(top, start, titles, head.typed, joined, notes)
