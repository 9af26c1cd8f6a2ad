"""Words a table for the model: its columns, its first rows, and Python that reads it right."""

from __future__ import annotations

import json

from columns import SERIAL, Column
from table import Table

SHOWN_COLUMNS = 40
MANY_CELLS = 300_000


def quoted(text: str) -> str:
    """The text as a Python literal."""
    return json.dumps(text, ensure_ascii=False)


def summary(table: Table, code: list[str], *, in_frame: bool) -> str:
    """The whole description, around the code that reads the table."""
    named = [column for column in table.columns if column.name]
    listed = [f"{quoted(c.name[:80])} ({', '.join(filter(None, [c.kind, c.note]))})" for c in named[:SHOWN_COLUMNS]]
    if len(named) > SHOWN_COLUMNS:
        listed.append("and more")
    lines = [f"a table of {'' if table.counted else 'over '}{table.count} rows. It starts:"]
    lines += [" | ".join(" ".join(cell.split())[:40] for cell in row)[:300] for row in table.first_rows]
    lines += [
        "Columns: " + ", ".join(listed),
        "To read it, copy these lines into your program:",
        "```python",
        *code,
        "```",
    ]
    if in_frame and typed(table, "date"):
        dates = f"df[{quoted(typed(table, 'date')[0].name)}]"
        lines.append(f'To group by a period, use df.groupby({dates}.dt.strftime("%Y-%m")), or "%Y" for years.')
    if table.end:
        lines.append(f"That leaves out the totals or notes from row {table.end + 1} on.")
    if not in_frame and (table.count * len(named) > MANY_CELLS or not table.counted):
        lines.append("So many rows may not fit in memory: add up inside the loop instead of keeping them.")
    return "\n".join(lines)


def typed(table: Table, kind: str) -> list[Column]:
    """The shown columns of one kind."""
    return [column for column in table.columns[:SHOWN_COLUMNS] if column.kind == kind and column.name]


def cleaner(column: Column) -> str:
    """The name of the function that reads an untidy column."""
    return "number" if column.form == "." else "comma_number"


def cleaners(columns: list[Column]) -> list[str]:
    """The source of those functions."""
    lines = ["import re, unicodedata"] if columns else []
    for name, mark in {cleaner(column): column.form for column in columns}.items():
        point = '.replace(",", ".")' if mark == "," else ""
        lines += [
            f"def {name}(cell):",
            '    text = unicodedata.normalize("NFKC", str(cell))',
            f'    digits = re.sub(r"^#.*|[^0-9{mark}]", "", text).strip("{mark}"){point}',
            '    sign = -1 if re.search("[-\u2212(]", text) else 1',
            '    return sign * float(digits) if re.fullmatch(r"\\d+\\.?\\d*", digits) else None',
        ]
    return lines


def with_pandas(table: Table, reader: str, arguments: list[str]) -> list[str]:
    """Code that leaves the table in df. The arguments start the call to the reader."""
    numbers = typed(table, "number")
    marked = [c for c in numbers if not c.untidy and (c.grouped or not c.whole)]
    mark = marked[0].form if marked else "."
    untidy = [c for c in numbers if c.untidy or (c in marked and c.form != mark)]
    options: dict[str, object] = {}
    if table.header is None:
        options.update(header=None, names=[column.name for column in table.columns])
    top = table.start if table.header is None else table.header
    options["skiprows"] = [*range(top), top + 1] if table.start > top + 1 else top
    options["nrows"] = table.count + table.hollow if table.end else 0
    options["decimal"] = mark if mark != "." else ""
    if any(c.grouped for c in marked if c not in untidy):
        options["thousands"] = "," if mark == "." else "."
    arguments = arguments + [
        f"{key}={json.dumps(value) if value else None}" for key, value in options.items() if value or value is None
    ]
    as_text = [f"{quoted(c.title)}: str" for c in table.columns[:SHOWN_COLUMNS] if c.digits]
    if as_text:
        arguments.append("dtype={" + ", ".join(as_text) + "}")
    if untidy:
        arguments.append("converters={" + ", ".join(f"{quoted(c.title)}: {cleaner(c)}" for c in untidy) + "}")

    lines = ["import pandas as pd", *cleaners(untidy), f"df = pd.{reader}({', '.join(arguments)})"]
    if table.hollow:
        lines[-1] += '.dropna(how="all")'
    if any(column.title != column.name or column.name.isdigit() for column in table.columns):
        lines.append("df.columns = [str(name).strip() for name in df.columns]")
    for column in typed(table, "text") + typed(table, "date"):
        cell = f"df[{quoted(column.name)}]"
        if column.padded and column.form != SERIAL:
            lines.append(f"{cell} = {cell}.str.strip()")
        if column.kind == "date" and not column.native:
            how = f'unit="D", origin="{column.epoch:%F}"' if column.form == SERIAL else f"format={quoted(column.form)}"
            how += ", utc=True" * ("%z" in column.form) + ', errors="coerce"' * column.gaps
            lines.append(f"{cell} = pd.to_datetime({cell}, {how})")
    return lines


def with_loop(table: Table, opening: list[str]) -> list[str]:
    """Code that leaves the table in rows, a list of dicts. The opening makes lines, an iterator of lists."""
    numbers, dates = typed(table, "number"), typed(table, "date")
    lines = cleaners([column for column in numbers if column.untidy])
    if dates:
        lines.append("from datetime import datetime" + ", timedelta" * any(c.form == SERIAL for c in dates))
    lines += opening
    top = table.start if table.header is None else table.header
    if top or table.end:
        lines += ["import itertools", f"lines = itertools.islice(lines, {top}, {table.end})"]
    if table.header is not None:
        lines.append("names = [name.strip() for name in next(lines)]")
    if table.header is None or table.first_rows[0] != [column.title for column in table.columns]:
        lines.append(f"names = {json.dumps([column.name for column in table.columns])}")
    if table.start > top + 1:
        lines.append("next(lines)  # units")
    lines += [
        "rows = []",
        "for line in lines:",
        "    row = dict(zip(names, map(str.strip, line)))",
        "    if any(row.values()):",
    ]
    for column in numbers + dates:
        cell = f"row[{quoted(column.name)}]"
        value = conversion(column, cell)
        if column.gaps:
            value += f" if any(map(str.isdigit, row.get({quoted(column.name)}, ''))) else None"
        lines.append(f"        {cell} = {value}")
    return [*lines, "        rows.append(row)"]


def conversion(column: Column, cell: str) -> str:
    """An expression for the value of a cell's text."""
    if column.form == SERIAL:
        return f"datetime({column.epoch:%Y, %-m, %-d}) + timedelta(float({cell}))"
    if column.kind == "date":
        return f"datetime.strptime({cell}, {quoted(column.form)})"
    if column.untidy:
        return f"{cleaner(column)}({cell})"
    if column.grouped:
        cell += '.replace(",", "")' if column.form == "." else '.replace(".", "")'
    if column.whole:
        return f"int({cell})"
    return f"float({cell})" if column.form == "." else f'float({cell}.replace(",", "."))'
