"""Finds the table among a file's rows: below the title, above the totals."""

from __future__ import annotations

import re
import time
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass

from columns import Column, is_value, study

HEAD_ROWS = 500
MAX_COLUMNS = 200
TOTAL = re.compile(
    r"(?i)((grand |sub)?totals?|totale|sum|summe|gesamt(summe)?|итого|合計|合计|总计|합계)\W*(\(.*\))?|```"
)
UNIT = re.compile(r"[(\[].*[)\]]")

Row = list[str]


@dataclass
class Table:
    """A table's place and columns. Rows are counted from 0, empty ones included."""

    header: int | None
    start: int
    end: int | None  # the first row of a footer
    columns: list[Column]
    first_rows: list[Row]  # the header, if there is one, and some data
    count: int  # of data rows
    counted: bool  # False if there are more
    hollow: int  # data rows that are only separators
    ragged: bool  # some row is longer than the header


def filled(row: Row) -> int:
    """How many cells hold something."""
    return sum(1 for cell in row if cell.strip())


def find_table(source: Iterable[Row], deadline: float, *, continental: bool) -> Table | None:
    """Read rows until the deadline, keeping the first, the last and a sample between."""
    head: list[Row] = []
    sample: list[tuple[int, Row]] = []
    last: deque[tuple[int, Row]] = deque(maxlen=6)
    hollow: list[int] = []
    count, stride, counted = 0, 1, True
    for index, row in enumerate(source):
        if index < HEAD_ROWS:
            head.append(row[:MAX_COLUMNS])
        elif time.monotonic() > deadline:
            counted = False
            break
        if not "".join(row).strip():
            hollow += [index] * (len(row) > 1)
            continue
        count += 1
        last.append((index, row))
        if index < HEAD_ROWS or count % stride == 0:
            sample.append((index, row[:MAX_COLUMNS]))
        if len(sample) > 3 * HEAD_ROWS:
            sample[HEAD_ROWS:], stride = sample[HEAD_ROWS::2], stride * 2
    if not any(map(filled, head)):
        return None

    header, start = find_header(head[:80])
    width = max(len(row) for row in head[start if header is None else header :][:5])
    titles = [f"column{i + 1}" for i in range(width)] if header is None else head[header]
    footer = find_footer([(i, row) for i, row in last if i > start], filled(titles)) if counted else []
    end = footer[0] if footer else None
    data = [row for i, row in sample if i >= start and (end is None or i < end)]
    return Table(
        header=header,
        start=start,
        end=end,
        columns=study(distinct(titles), data, continental=continental),
        first_rows=([] if header is None else [titles]) + data[:3],
        count=count - sum(1 for row in head[:start] if filled(row)) - len(footer),
        counted=counted,
        hollow=sum(1 for i in hollow if i >= start and (end is None or i < end)),
        ragged=any(len(row) > len(titles) for row in data),
    )


def distinct(titles: Row) -> Row:
    """Number the titles that repeat, as pandas does."""
    return [f"{t}.{titles[:i].count(t)}" if t.strip() and t in titles[:i] else t for i, t in enumerate(titles)]


def find_header(rows: list[Row]) -> tuple[int | None, int]:
    """Return the header's row, if there is one, and the row where the data starts."""
    used = [i for i, row in enumerate(rows) if filled(row)]
    body = [rows[i] for i in used[len(used) // 2 :]]
    usual = max(Counter(map(filled, body)).items(), key=lambda pair: pair[::-1])[0]
    typed = [
        at
        for at in range(max(map(len, body)))
        if 2 * sum(at < len(row) and is_value(row[at]) for row in body) >= len(body)
    ]

    def values(i: int) -> list[str]:
        return [rows[i][at].strip() for at in typed if at < len(rows[i]) and is_value(rows[i][at])]

    wide = [i for i in used if filled(rows[i]) >= max(0.6 * usual, min(usual, 2))]
    # A block of "name, value" lines that an empty row parts from a heading is a preamble.
    for before, i in zip(used[:15], used[1:]):
        if filled(rows[before]) > 2:
            break
        if typed and i > before + 1 and i in wide and not values(i):
            wide = wide[wide.index(i) :]
            break

    first_data = next((i for i in wide if 2 * len(values(i)) > len(typed)), None)
    above = [i for i in wide if first_data is not None and i < first_data]
    if first_data is None:
        return wide[0], wide[0] + 1
    if not above:
        own = values(first_data)
        years = len(own) > 1 and own == sorted(set(own)) and all(re.fullmatch(r"(19|20)\d\d(-\d\d)*", v) for v in own)
        return (first_data, first_data + 1) if years else (None, first_data)
    header = max(reversed(above), key=lambda i: (not is_units(rows[i]), not values(i), filled(rows[i])))
    below = header + 1
    has_units = below < first_data and filled(rows[below]) > 0 and not values(below)
    has_units = has_units and (is_units(rows[below]) or all(at in typed for at, c in enumerate(rows[below]) if c))
    return header, below + has_units


def is_units(row: Row) -> bool:
    """Whether a row is all (kg), [EUR] and the like."""
    return all(UNIT.fullmatch(cell.strip()) for cell in row if cell.strip())


def find_footer(last: list[tuple[int, Row]], width: int) -> list[int]:
    """The closing rows that are totals or notes."""
    footer: list[int] = []
    for index, row in reversed(last):
        cells = [cell.strip() for cell in row if cell.strip()]
        note = len(cells) == 1 and width > 2 and not is_value(cells[0]) and (len(row) == 1 or " " in cells[0])
        if not note and not any(map(TOTAL.fullmatch, cells[:1])):
            break
        footer.insert(0, index)
    return footer
