"""Writes the Python that reads a table: with pandas, or with a loop where there is none."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from datetime import datetime

from cells import PLAIN, THOUSANDS, digits, is_number, is_value, quoted
from columns import EPOCH, ISO, SERIAL, Column
from table import Table

FEW_COLUMNS = 12  # more are given by their places
# What pandas turns into a missing value unless it is told not to.
PANDAS_MISSING = {"#N/A", "#NA", "-NaN", "-nan", "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}


def literal(texts: Iterable[str]) -> str:
    """A list of texts, as Python."""
    return "[" + ", ".join(map(quoted, texts)) + "]"


def places(numbers: Iterable[int]) -> str:
    """A list of numbers, as Python, with ranges for the long runs."""
    parts = []
    for _, pairs in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        parts += [f"*range({run[0]}, {run[-1] + 1})"] if len(run) > 3 else list(map(str, run))
    return "[" + ", ".join(parts) + "]"


def of_kind(table: Table, kind: str) -> list[Column]:
    """The columns of one kind."""
    return [column for column in table.columns if column.kind == kind]


def gaps_of(columns: Iterable[Column]) -> set[str]:
    """The marks for a missing value that the columns hold."""
    return {mark for column in columns for mark in column.tally.gaps()}


def assignments(columns: list[Column], holder: str, names: str, value: Callable[[Column], str]) -> list[str]:
    """Lines that give each column a new value. In the value's expression, CELL stands for the old one."""
    alike: dict[str, list[Column]] = {}
    for column in columns:
        alike.setdefault(value(column), []).append(column)
    lines = []
    for expression, group in alike.items():
        if len(group) < 4:
            cells = [f"{holder}[{quoted(column.name)}]" for column in group]
            lines += [f"{cell} = {expression.replace('CELL', cell)}" for cell in cells]
            continue
        listed = literal(column.name for column in group)
        if len(group) > FEW_COLUMNS:
            listed = f"[{names}[at] for at in {places(column.at for column in group)}]"
        lines += [f"for name in {listed}:", f"    {holder}[name] = {expression.replace('CELL', holder + '[name]')}"]
    return lines


def converter(column: Column) -> str:
    """The call that turns a cell of the column into a number."""
    name = "number" if column.form == "." else "comma_number"
    return f"{name}(CELL, {quoted(column.unit)})" if column.unit else f"{name}(CELL)"


def converters(columns: list[Column]) -> list[str]:
    """The source of those functions. A cell that is not wholly a number stays text, so that a sum of it fails."""
    lines = ["import re"] if columns else []
    for mark in sorted({column.form for column in columns}):
        own = [column for column in columns if column.form == mark]
        grouped, unit = any(c.groups for c in own), "|{re.escape(unit)}" * any(c.unit for c in own)
        body = "found[2]" if not grouped else f're.sub(r"{THOUSANDS[mark]}", "", found[2])'
        around = [f"((?:[{signs}\\s]{unit})*)" if unit else f"([{signs}\\s]*)" for signs in ("-+−–(", "-)")]
        pattern = f'r{"f" * bool(unit)}"{around[0]}({digits(mark, grouped=grouped)}){around[1]}"'
        missing = sorted({""} | set(map(str.strip, gaps_of(own))))
        lines += [
            f"def {converter(own[0]).partition('(')[0]}(cell" + ', unit=""' * bool(unit) + "):",
            "    if not isinstance(cell, str):",
            "        return cell",
            f"    found = re.fullmatch({pattern}, cell)",
            "    if not found:",
            f"        return None if cell.strip() in {literal(missing)} else cell",
            f"    text = {body}" + '.replace(",", ".")' * (mark == ","),
            '    sign = -1 if re.search("[-−–(]", found[1] + found[3]) else 1',
            "    return sign * (int(text) if text.isdigit() else float(text))",
        ]
    return lines


def word_pattern(words: list[str]) -> str:
    """A pattern, as Python, for labels that start or end with one of the words."""
    any_word = "|".join(word.replace('"', r"\"") for word in words)
    if all(word.isascii() or ord(word[0]) < 0x3000 for word in words):
        return rf'r"(?i)^\W*(?:{any_word})\b|\b(?:{any_word})\W*$"'
    return f'r"(?i){any_word}"'


def needs_names(table: Table, *, workbook: bool) -> bool:
    """Whether the code must list the columns' names, since one row of the file does not give them."""
    header, titles = table.header, [title.strip() for title in table.header.titles]
    if header.joined or len(titles) + table.row_labels != len(table.columns):
        return True
    clash = len(set(titles)) < len(set(header.titles))
    return clash or (workbook and any(is_value(title) and not title.isdigit() for title in titles))


def with_pandas(table: Table, opening: list[str], call: str, epoch: datetime | None = None) -> list[str]:
    """Code that leaves the table in df. The call is the start of one to pandas, and a workbook has an epoch."""
    workbook, header = epoch is not None, table.header
    numbers, dates, texts = (of_kind(table, kind) for kind in ("number", "date", "text"))
    labels = gaps_of(texts)
    tidy = [c for c in numbers if not c.untidy and not table.total_words and labels.isdisjoint(c.tally.gaps())]
    mark = next((c.form for c in tidy if c.groups or not c.whole), ".") if not workbook else "."
    thousands = set() if workbook else {"," if mark == "." else "."}
    tidy = [c for c in tidy if c.groups <= thousands and (c.form == mark or (c.whole and not c.groups))]
    untidy = [column for column in numbers if column not in tidy]
    dated_gaps = gaps_of(dates) - labels

    named = needs_names(table, workbook=workbook)
    skipped = [i for i in range(header.start) if named or i != header.top] + table.skipped
    options = [f"skiprows={len(skipped) if skipped[-1] < len(skipped) else places(skipped)}"] if skipped else []
    if named:
        options += ["header=None", f"names={literal(column.name for column in table.columns)}"]
    if table.ragged and not workbook:
        options += [f"usecols=range({len(table.columns)})", "index_col=False"]
    options += [f"decimal={quoted(mark)}"] * (mark != ".")
    options += [f"thousands={quoted(thousands.pop())}"] if any(c.groups for c in tidy) else []
    missing = gaps_of(tidy) | dated_gaps
    if labels & PANDAS_MISSING or not table.whole:
        options += ["keep_default_na=False", f"na_values={literal(sorted({''} | missing))}"]
    elif missing - PANDAS_MISSING:
        options.append(f"na_values={literal(sorted(missing - PANDAS_MISSING))}")
    as_text = untidy + [c for c in texts if c.tally.padded or any(map(is_number, c.tally.shapes))]
    as_text += [c for c in dates if mark != "." and not c.tally.stamps and c.form != SERIAL]
    options += [f"dtype={text_types(table, as_text, named=named)}"] if as_text else []

    lines = ["import pandas as pd", *opening, *converters(untidy), f"df = {', '.join([call, *options])})"]
    lines[-1] += '.dropna(how="all")' * table.hollow + '.reset_index(names="row")' * (table.row_labels and not named)
    if not named and any(title != title.strip() or (workbook and title.isdigit()) for title in header.titles):
        lines.append("df.columns = [str(name).strip() for name in df.columns]")
    for at, words in table.total_words.items():
        lines.append(
            f"df = df[~df[{quoted(table.columns[at].name)}].str.contains({word_pattern(words)}, na=False)].copy()"
        )

    def assign(columns: list[Column], value: Callable[[Column], str]) -> None:
        lines.extend(assignments(columns, "df", "df.columns", value))

    def label(row: int) -> int:
        return row - header.start - sum(index < row for index in table.skipped)

    def to_date(column: Column) -> str:
        cell = "CELL" + ".str.strip()" * (column.tally.padded and column.form != SERIAL and not workbook)
        if kept := sorted({mark.strip() for mark in labels.intersection(column.tally.gaps())}):
            cell += f".replace({literal(kept)}, None)"
        if column.form == SERIAL:
            return f'pd.to_datetime(pd.to_numeric({cell}), unit="D", origin="{epoch or EPOCH:%F}")'
        return f"pd.to_datetime({cell}, format={quoted(column.form)}{', utc=True' * column.zoned})"

    assign([column for column in texts if column.tally.padded], lambda _: "CELL.str.strip()")
    assign(untidy, mapping)
    assign([] if table.whole else tidy, lambda _: "pd.to_numeric(CELL)")  # fails on a cell that was not checked
    assign(dates, to_date)
    for column in table.columns:
        name = quoted(column.name)
        if column.merged and column.merged[0][1] < 0:
            lines.append(f"df[{name}] = df[{name}].ffill()")
        elif column.merged:
            lines.append(
                f"for first, last in {[(label(first), label(last + 1) - 1) for first, last in column.merged]}:"
            )
            lines.append(f"    df.loc[first:last, {name}] = df.loc[first, {name}]")
    return lines


def mapping(column: Column) -> str:
    """The expression that turns a DataFrame's column into numbers."""
    call = converter(column)
    function = f"lambda cell: {call.replace('CELL', 'cell')}" if column.unit else call.removesuffix("(CELL)")
    return f"CELL.map({function})"


def text_types(table: Table, columns: list[Column], *, named: bool) -> str:
    """The dtype argument that reads the columns as text. A column goes by its name if pandas has that name."""
    if len(columns) > FEW_COLUMNS:
        return f"dict.fromkeys({places(sorted(column.at for column in columns))}, str)"
    titles = [""] * table.row_labels + table.header.titles
    keys = [
        quoted(c.name) if named or titles[c.at] == c.name and not PLAIN.fullmatch(c.name) else c.at for c in columns
    ]
    return "{" + ", ".join(f"{key}: str" for key in keys) + "}"


def with_loop(table: Table, opening: list[str], epoch: datetime | None = None) -> list[str]:
    """Code that leaves the table in rows, a list of dicts. The opening makes lines, an iterator of lists."""
    header, numbers, dates = table.header, of_kind(table, "number"), of_kind(table, "date")
    untidy = [c for c in numbers if c.untidy or c.groups or c.tally.gaps() or (c.form != "." and not c.whole)]
    lines = converters(untidy) + ["import re"] * bool(table.total_words and not untidy)
    if dates:
        lines.append("from datetime import datetime" + ", timedelta" * any(map(counts_days, dates)))
    lines += opening
    names = [column.name for column in table.columns]
    if needs_names(table, workbook=epoch is not None) or names != [title.strip() for title in header.titles]:
        lines.append(f"names = {literal(names)}")
        skipped = [*range(header.start), *table.skipped]
        first = 0
    else:
        lines += [f"for _ in range({header.top}):", "    next(lines)"] * bool(header.top)
        lines.append("names = [name.strip() for name in next(lines)]")
        skipped, first = [*range(header.top + 1, header.start), *table.skipped], header.top + 1

    counts = skipped or any(column.merged for column in table.columns)
    tests = ["any(row.values())"] + [f"at not in {places(skipped)}"] * bool(skipped)
    for at, words in table.total_words.items():
        tests.append(f"not re.search({word_pattern(words)}, row[{quoted(names[at])}])")

    def to_value(column: Column) -> str:
        if column in untidy:
            return converter(column)
        if column.kind == "number":
            value = "int(CELL)" if column.whole else "float(CELL)"
        elif counts_days(column):
            value = f"datetime({epoch or EPOCH:%Y, %-m, %-d}) + timedelta(float(CELL))"
        elif column.form == ISO:
            value = "datetime.fromisoformat(CELL)"
        else:
            value = f"datetime.strptime(CELL, {quoted(column.form)})"
        if marks := {mark.strip() for mark in column.tally.gaps()}:
            return f"None if CELL in {literal(sorted(marks | {''}))} else {value}"
        return f"{value} if CELL else None" if column.tally.empty(table.count) or not table.whole else value

    body = assignments(numbers + dates, "row", "names", to_value)
    for column in (column for column in table.columns if column.merged):
        cell = f"[{quoted(column.name)}]"
        whole_column = column.merged[0][1] < 0
        test = f"row{cell} in ('', None)" if whole_column else f"any(a < at <= b for a, b in {column.merged})"
        body += [f"if {test}:", f"    row{cell} = rows[-1]{cell}"]
    return [
        *lines,
        "rows = []",
        f"for at, line in enumerate(lines, {first}):" if counts else "for line in lines:",
        '    row = dict(zip(names, map(str.strip, line + [""] * len(names))))',
        f"    if {' and '.join(tests)}:",
        *(f"        {line}" for line in [*body, "rows.append(row)"]),
    ]


def counts_days(column: Column) -> bool:
    """Whether a loop meets the column's dates as counts of days."""
    return column.form == SERIAL or column.tally.stamps
