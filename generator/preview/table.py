"""Reads all of a table's rows, and records how to read it and what that leaves out."""

from __future__ import annotations

import itertools
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from cells import counted, is_word, quoted
from columns import Column, study
from header import Header, Range, Row, cell_at, filled, find_header, quote_row
from tally import Tally
from totals import Numbered, find_remarks, find_totals, label_of, total_labels

HEAD_ROWS = 120
CHUNK_CELLS = 30_000
MAX_SUSPECTS = 20_000
SMALL_TABLE = 20_000  # rows; in a longer one, only a row that is called a total is suspected of being one
SHORT_LIST = 40  # of row numbers or ranges: the model must copy them
LONG_LIST = 300
NUMBERED = re.compile(r"(?i)(\b|_)(id|no|nr|number|code|year|jahr|quarter|month|week|order|invoice)\W*$")  # labels


@dataclass
class Table:
    """A table's place and columns. Rows are counted from 0, empty ones included."""

    header: Header
    columns: list[Column] = field(default_factory=list)
    first_rows: list[Row] = field(default_factory=list)
    count: int = 0  # of data rows
    whole: bool = True  # False if time ran out before its end
    skipped: list[int] = field(default_factory=list)  # rows below the header that are left out by number
    total_words: dict[int, list[str]] = field(default_factory=dict)  # by column: those that are left out by label
    hollow: bool = False  # rows of empty cells are left out by their emptiness
    ragged: bool = False  # some rows end in more empty cells than there are columns
    row_labels: bool = False  # the first column has no heading, as R writes it
    notes: list[str] = field(default_factory=list)


class Scan:
    """One pass over the rows below the header."""

    def __init__(self, header: Header) -> None:
        """Start with no rows."""
        self.header = header
        self.tallies = [Tally() for _ in header.titles]
        self.count = 0
        self.first: list[Numbered] = []
        self.last: deque[Numbered] = deque(maxlen=40)
        self.hollow: list[int] = []
        self.repeats: list[Numbered] = []  # of the headings
        self.suspects: dict[int, Row] = {}  # of being totals
        self.long: list[Numbered] = []  # rows with more cells than there are headings
        self.long_count = 0
        self.second: Numbered | None = None  # headings below an empty row

    def add(self, chunk: list[Numbered]) -> None:
        """Count more rows."""
        titles = self.header.titles
        rows = []
        for index, row in chunk:
            if not "".join(row).strip():
                self.hollow += [index] * bool(row)
            elif row == titles and self.header.typed and len(self.repeats) < LONG_LIST:
                self.repeats.append((index, row))
            else:
                rows.append((index, row))
        cells = list(itertools.zip_longest(*(row for _, row in rows), fillvalue=""))
        self.tallies += [Tally() for _ in range(len(cells) - len(self.tallies))]
        for tally, column in zip(self.tallies, cells):
            tally.add(column)
        for (before, _), (index, row) in zip(rows, rows[1:]) if len(rows) < len(chunk) else []:
            if index > before + 1 and self.header.typed and all(is_word(cell_at(row, at)) for at in self.header.typed):
                self.second = self.second or ((index, row) if len(filled(row)) > 1 else None)
        self.count += len(rows)
        self.first += rows[: 10 - len(self.first)]
        self.last.extend(rows[-40:])
        if titles and len(cells) > len(titles):
            long = [(index, row) for index, row in rows if "".join(row[len(titles) :]).strip()]
            self.long, self.long_count = (self.long + long)[:SHORT_LIST], self.long_count + len(long)
        if len(self.suspects) < MAX_SUSPECTS:
            self.suspect(rows, cells)

    def suspect(self, rows: list[Numbered], cells: list[tuple[str, ...]]) -> None:
        """Keep the rows that are called a total, or lack a label."""
        for tally, column in zip(self.tallies, cells):
            if tally.values and (labels := total_labels(set(column))):
                self.suspects.update(numbered for numbered, cell in zip(rows, column) if cell in labels)
        labelling = [column for at, column in enumerate(cells[:4]) if at not in self.header.typed and any(column)]
        for column in labelling if self.count < SMALL_TABLE else []:
            self.suspects.update(numbered for numbered, cell in zip(rows, column) if not cell)


def numbered(rows: Iterable[Row], start: int, deadline: float) -> Iterator[list[Numbered]]:
    """The rows from the start on, in chunks. It raises TimeoutError if there are more at the deadline."""
    source = itertools.islice(enumerate(rows), start, None)
    chunk = list(itertools.islice(source, HEAD_ROWS))
    while chunk:
        yield chunk
        chunk = list(itertools.islice(source, max(10, CHUNK_CELLS // max(3, *(len(row) for _, row in chunk[:20])))))
        if chunk and time.monotonic() > deadline:
            raise TimeoutError


def find_table(
    source: Callable[[], Iterable[Row]], deadline: float, separator: str, merged: list[Range]
) -> Table | None:
    """Study the rows, which the source can give again. The separator is empty for a workbook."""
    head = list(itertools.islice(source(), HEAD_ROWS))
    if not any(map(filled, head)):
        return None
    header = find_header(head, merged)
    table, scan = Table(header, notes=list(header.notes)), Scan(header)
    try:
        for chunk in numbered(source(), header.start, deadline):
            scan.add(chunk)
    except TimeoutError:
        table.whole = False
        table.notes.append(f"Only the first {scan.count} rows were checked: totals or odd cells may follow.")
    names = name_columns(table, scan)

    if table.whole and 3 < scan.count < SMALL_TABLE:
        scan.suspects.update([scan.first[0], scan.last[-1]])
    totals: list[Numbered] = []
    doubtful: list[Numbered] = []
    if scan.suspects:
        rows = itertools.chain.from_iterable(numbered(source(), header.start, deadline))
        columns = study(names, scan.tallies, separator=separator)
        try:
            totals, doubtful = find_totals(rows, set(scan.suspects), columns, header.typed, scan.count)
        except TimeoutError:
            doubtful = [(index, row) for index, row in sorted(scan.suspects.items()) if label_of(row)]
    remarks, loose = find_remarks(
        list(scan.last) if table.whole else [], set(dict(totals)), header.typed, len(header.titles)
    )
    doubtful = sorted({index: row for index, row in doubtful + loose if (index, row) not in remarks}.items())
    leave_out(table, scan, totals, remarks, doubtful)

    table.columns = study(names, scan.tallies, separator=separator)
    fill_labels(table, merged, {index for index, _ in totals} | set(table.skipped))
    return table


def name_columns(table: Table, scan: Scan) -> list[str]:
    """Name every column that holds something, as pandas would where it can."""
    titles = [title.strip() for title in table.header.titles]
    if not titles:
        return [f"column{at + 1}" for at in range(len(scan.tallies))]
    extra = len(scan.tallies) - len(titles)
    table.ragged = extra > 0 and not scan.long
    if scan.long:
        labels = [row[0] for _, row in scan.first]
        table.row_labels = extra == 1 and scan.long_count > 0.9 * scan.count and len(set(labels)) == len(labels)
        table.row_labels &= len(labels) > 1 and all(len(row) > len(titles) for _, row in scan.first)
    if table.row_labels:
        titles = ["row", *titles]
        table.notes.append(
            "Each row has one cell too many. The first is taken for a row's name, but a value may be split."
        )
    elif scan.long:
        titles += [f"extra{n + 1}" for n in range(extra)]
    names: list[str] = []
    seen: Counter[str] = Counter()
    for at, title in enumerate(titles):
        name = base = title or f"Unnamed: {at}"
        while seen[name] or (name != base and name in titles):
            name = f"{base}.{seen[base]}"
            seen[base] += bool(seen[name] or name in titles)
        seen[name] += 1
        names.append(name)
    return names


def listed(rows: list[Numbered]) -> str:
    """A count of rows, and the first few."""
    some = ", ".join(f"{quote_row(row)} (row {index + 1})" for index, row in rows[:3])
    return f"{counted(len(rows), 'row')}: {some}{' and more' * (len(rows) > 3)}"


def leave_out(
    table: Table, scan: Scan, totals: list[Numbered], remarks: list[Numbered], doubtful: list[Numbered]
) -> None:
    """Record which rows the code skips and how, and note them all."""
    by_number = totals
    if len(totals) > SHORT_LIST:
        table.total_words = words_for(totals, scan.suspects)
        if table.total_words:
            by_number = []
        elif len(totals) > LONG_LIST:
            by_number, totals, doubtful = [], [], sorted(totals + doubtful)
    table.skipped = sorted(index for index, _ in by_number + remarks + scan.repeats)
    if len(scan.hollow) <= 5:
        table.skipped = sorted(table.skipped + scan.hollow)
    table.hollow = len(scan.hollow) > 5

    gone = dict(totals + remarks)
    for row in gone.values():
        for tally, cell in zip(scan.tallies, row):
            tally.remove(cell)
    table.count = scan.count - len(gone)
    table.first_rows = [row for index, row in scan.first if index not in gone][:3]
    long = [(index, row) for index, row in scan.long if index not in gone and not table.row_labels]
    for rows, note in (
        (totals, "Left out as totals of other rows, {}."),
        (remarks, "Left out as notes below the table, {}."),
        (scan.repeats, "Left out as repeats of the headings, {}."),
        (doubtful, "Kept, but perhaps totals or notes, which a sum should leave out, {}."),
    ):
        table.notes += [note.format(listed(rows))] if rows else []
    if long:
        count, (index, row) = scan.long_count - len(scan.long) + len(long), long[0]
        table.notes.append(
            f"More cells than headings in {counted(count, 'row')}, as in {quote_row(row)} (row {index + 1}): "
            "their values may be in the wrong columns."
        )
    if scan.hollow:
        table.notes.append(f"Left out as empty: {counted(len(scan.hollow), 'row')}.")
    if scan.second and scan.second[0] not in gone:
        index, row = scan.second
        table.notes.append(
            f"A second table may start at {quote_row(row)} (row {index + 1}), and is read as part of the first."
        )


def words_for(totals: list[Numbered], suspects: dict[int, Row]) -> dict[int, list[str]]:
    """By column, the words that start or end a label in the totals and in no other row. None, if no words do."""
    words: dict[int, set[str]] = {}
    for _, row in totals:
        if not (labelled := label_of(row)):
            return {}
        at, found = labelled
        words.setdefault(at, set()).add(found[found.lastindex or 0])
    kept = [suspects[index] for index in suspects.keys() - dict(totals).keys()]
    clash = any(word in cell_at(row, at).lower() for row in kept for at in words for word in words[at])
    return {} if clash or len(suspects) >= MAX_SUSPECTS else {at: sorted(words[at]) for at in words}


def fill_labels(table: Table, merged: list[Range], gone: set[int]) -> None:
    """Give each row the label that is merged over it. Cells that are only empty are described."""
    for column in table.columns:
        spans = sorted(
            (top, end) for top, left, end, _ in merged if left == column.at and table.header.start <= top < end
        )
        empty = column.tally.empty(table.count)
        if not spans:
            leads = column.at < 2 and any(cell_at(row, column.at) for row in table.first_rows[:1])
            leads = leads and column.kind != "number" and not column.advice and column is not table.columns[-1]
            if leads and empty > 1 and 3 * empty >= table.count:
                column.note(f"{empty} of {table.count} cells are empty, and stay so; each may mean the same as above")
                column.advice = f"if an empty cell means the same as above, fill {quoted(column.name)} down first"
            continue
        covered = sum(len(set(range(top + 1, end + 1)) - gone) for top, end in spans)
        is_label = column.kind != "number" or bool(NUMBERED.search(column.name))
        if not is_label:
            column.note(f"{counted(len(spans), 'number')} merged over several rows each count once, in the first")
        elif any(top in gone for top, _ in spans) or (covered != empty and len(spans) > SHORT_LIST):
            column.note(f"{counted(len(spans), 'label')} merged over several rows each stand only in the first")
            column.advice = f"fill {quoted(column.name)} down first"
        else:
            column.merged = spans if covered != empty else [(table.header.start, -1)]
            column.note(f"merged labels are copied into {counted(covered, 'more row')}")
