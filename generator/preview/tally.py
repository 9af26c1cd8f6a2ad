"""Counts every cell of a column by its shape, so that a long file is checked whole in little memory."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from cells import MISSING, Stamp, is_number

MAX_SHAPES = 2000  # a column with more is free text
MAX_VALUES = 50_000  # the days of 130 years
LEADING_ZERO = re.compile(r"0(?<![\d.,]0)")
ONES = str.maketrans("023456789\x01", "1111111110")
CLOCK = re.compile(r"(?<=\d)[ T]\d\d?:\d\d[^\0]*")
PADDING = re.compile(r"\0(?:(?<=\s\0)|(?=\s))")


def joined(cells: Sequence[str]) -> str:
    """The cells as one text, parted by NUL. Patterns run much faster on that than on each cell."""
    text = "\0".join(cells)
    return text if text.count("\0") < len(cells) else "\0".join(cell.replace("\0", "\ufffd") for cell in cells)


def shapes_of(text: str) -> list[str]:
    """Each cell with 1 for every digit but a leading zero: 2,048.50 has the shape 1,111.11."""
    return LEADING_ZERO.sub("\x01", text).translate(ONES).split("\0")


class Tally:
    """The cells of one column."""

    def __init__(self) -> None:
        """Start with no cells."""
        self.shapes: Counter[str] = Counter()
        self.examples: dict[str, str] = {}  # the first cell of each shape
        self.values: Counter[str] = Counter()  # of text and dates, without the time of day
        self.others = 0  # the cells of free text that were not sorted by shape
        self.padded = False
        self.stamps = False

    def add(self, cells: Sequence[str]) -> None:
        """Count more cells."""
        text = joined(cells)
        self.padded = self.padded or bool(PADDING.search(f"\0{text}\0"))
        self.stamps = self.stamps or any(isinstance(cell, Stamp) for cell in cells[:50])
        if len(self.shapes) > MAX_SHAPES:
            missing = list(filter(MISSING.fullmatch, cells))
            self.shapes.update(missing)
            self.others += len(cells) - len(missing)
            return
        shapes = shapes_of(text)
        counts = Counter(shapes)
        if not counts.keys() <= self.examples.keys():
            self.examples = {**dict(zip(shapes[::-1], cells[::-1])), **self.examples}
        self.shapes.update(counts)
        if len(self.values) <= MAX_VALUES and not all(is_number(shape) or is_gap(shape) for shape in counts):
            self.values.update((CLOCK.sub("", text) if ":" in text else text).split("\0"))

    def remove(self, cell: str) -> None:
        """Take back a cell whose row is left out."""
        for counts, key in (self.shapes, shapes_of(cell)[0]), (self.values, CLOCK.sub("", cell)):
            counts[key] -= 1
            if counts[key] <= 0:
                del counts[key]

    def filled(self) -> dict[str, int]:
        """How many cells have each shape, but for the empty and missing ones."""
        return {shape: self.shapes[shape] for shape in self.examples if self.shapes[shape] and not is_gap(shape)}

    def gaps(self) -> dict[str, int]:
        """How many cells hold each mark for a missing value, such as n/a, or only spaces."""
        return {shape: count for shape, count in self.shapes.items() if shape and is_gap(shape)}

    def empty(self, rows: int) -> int:
        """How many of so many rows have nothing in this column."""
        return max(0, rows - self.others - sum(count for shape, count in self.shapes.items() if shape.strip()))


def is_gap(shape: str) -> bool:
    """Whether the shape stands for a missing value."""
    return bool(MISSING.fullmatch(shape))
