"""Words a file for the model."""

from __future__ import annotations

import importlib.util
from dataclasses import dataclass, field

from cells import counted, quoted, shown
from columns import Column
from table import Table

SHOWN_COLUMNS = 40
MAX_NOTES = 12
MANY_CELLS = 300_000
BOOLEANS = {"True", "False", "TRUE", "FALSE", "true", "false"}


@dataclass
class Preview:
    """What is said of one file, or of one part of it such as a sheet."""

    about: str  # what it is, and how it starts
    how: str = ""  # how to read it, which a repair repeats
    notes: list[str] = field(default_factory=list)  # what that leaves out, changes or guesses: the person sees these
    name: str = ""  # of the part


def has(module: str) -> bool:
    """Whether the image has a module."""
    return importlib.util.find_spec(module) is not None


def to_copy(code: list[str]) -> str:
    """Code for the model to copy."""
    return "\n".join(["To read it, copy these lines into your program:", "```python", *code, "```"])


def fenced(text: str) -> str:
    """The start of a text, in a block that it cannot close."""
    start = "\n".join(line[:200] for line in text.splitlines()[:12])[:800]
    return "````\n" + start.replace("````", "'''") + "\n````"


def row_text(row: list[str]) -> str:
    """A row, on one line."""
    return " | ".join(" ".join(cell.split())[:40] for cell in row)[:300].replace("```", "'''")


def column_text(column: Column, rows: int, *, in_frame: bool) -> str:
    """A column's name, its kind, and what a program must know of it."""
    facts = [column.kind + f" in {column.unit}" * bool(column.unit), column.advice]
    if in_frame and column.kind == "text" and column.tally.filled() and column.tally.filled().keys() <= BOOLEANS:
        facts[0] = "True or False"
    if column.kind != "empty" and (empty := column.tally.empty(rows)):
        facts.append(
            f"{empty} empty" + ", which groupby drops unless dropna=False" * (in_frame and column.kind == "text")
        )
    return (
        f"{shown(column.name, 80) if len(column.name) > 80 else quoted(column.name)} ({'; '.join(filter(None, facts))})"
    )


def summarize(table: Table, code: list[str], *, in_frame: bool) -> Preview:
    """Describe a table, around the code that reads it."""
    columns = [c for c in table.columns if c.kind != "empty" or not c.name.startswith("Unnamed")]
    listed = [column_text(column, table.count, in_frame=in_frame) for column in columns[:SHOWN_COLUMNS]]
    if len(columns) > SHOWN_COLUMNS:
        listed.append(f"and {len(columns) - SHOWN_COLUMNS} more, to {shown(columns[-1].name)}")
    about = [f"a table of {'' if table.whole else 'over '}{counted(table.count, 'row')}. It starts:"]
    about += map(row_text, [[column.name for column in table.columns], *table.first_rows])

    how = ["Columns: " + ", ".join(listed), to_copy(code)]
    dates = [column for column in columns if column.kind == "date"]
    if in_frame and dates:
        months = f'df[{quoted(dates[0].name)}].dt.strftime("%Y-%m")'
        how.append(f'To group by a period, use df.groupby({months}), or "%Y" for years.')
    for column in [column for column in columns if column.strays][:3]:
        skip = (
            f'pd.to_numeric(df[{quoted(column.name)}], errors="coerce")'
            if in_frame
            else "only the cells that are not str"
        )
        how.append(f"To compute with {quoted(column.name)}, use {skip}, and print how many cells that leaves out.")
    if not in_frame and (table.count * len(columns) > MANY_CELLS or not table.whole):
        how.append("So many rows may not fit in memory: add up inside the loop instead of keeping them.")

    notes = table.notes + [note for column in columns for note in column.notes]
    if len(notes) > MAX_NOTES:
        rest = [column for column in columns if not set(column.notes) <= set(notes[:MAX_NOTES])]
        gaps = sum(sum(c.tally.gaps().values()) for c in rest if c.kind != "text")
        notes[MAX_NOTES:] = [
            f"Not shown: the notes on {counted(len(rest), 'more column')}, with {counted(gaps, 'cell')} read as "
            f"missing and {counted(sum(c.strays for c in rest), 'cell')} of text among numbers."
        ]
    return Preview("\n".join(about), "\n".join(how), notes)
