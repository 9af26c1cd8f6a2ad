"""Describes databases and documents: SQLite, Parquet, PDF and Word."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import sqlite3
import time
import urllib.parse

from cells import counted, quoted
from summary import SHOWN_COLUMNS, Preview, fenced, has, row_text, to_copy

MAX_TABLES = 40
SAMPLED_TABLES = 8  # with more, the columns alone fill the preview


def unreadable(kind: str, package: str) -> Preview:
    """The preview of a file for which the image has no reader."""
    return Preview(
        f"{kind}, which no package here can read.", notes=[f"It needs {package}, which the data profile has."]
    )


def describe_sqlite(name: str, deadline: float) -> Preview:
    """Each table with its size, columns, keys and first row."""
    with contextlib.closing(sqlite3.connect(f"file:{urllib.parse.quote(name)}?immutable=1", uri=True)) as database:
        database.text_factory = lambda raw: raw.decode("utf-8", "replace")
        query = "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        tables = database.execute(query).fetchall()
        lines = [
            describe_relation(database, kind, table, deadline, sample=len(tables) <= SAMPLED_TABLES)
            for kind, table in tables[:MAX_TABLES]
        ]
    if rest := [quoted(table) for _, table in tables[MAX_TABLES:]]:
        lines.append(f"and {len(rest)} more: {', '.join(rest)[:500]}")
    code = ["import sqlite3", f"db = sqlite3.connect({quoted(name)})"]
    if has("pandas"):
        code.insert(1, "import pandas as pd")
    query = "pd.read_sql_query(sql, db)" if has("pandas") else "db.execute(sql).fetchall()"
    return Preview(
        f"a SQLite database of {counted(len(tables), 'table')}.",
        "\n".join([*lines, to_copy(code), f"Query it with {query}."]),
    )


def describe_relation(database: sqlite3.Connection, kind: str, table: str, deadline: float, *, sample: bool) -> str:
    """One table or view. What takes too long, or needs an extension, is left unsaid."""
    text, target = f"{kind.title()} {quoted(table)}", '"' + table.replace('"', '""') + '"'
    with contextlib.suppress(sqlite3.Error):
        database.set_progress_handler(None, 0)
        keys = {
            row[3]: f" -> {row[2]}.{row[4]}".removesuffix(".None")
            for row in database.execute(f"PRAGMA foreign_key_list({target})")
        }
        columns = [
            f"{quoted(row[1])} {row[2]}".strip() + keys.get(row[1], "")
            for row in database.execute(f"PRAGMA table_info({target})")
        ]
        text += f" ({', '.join(columns[:SHOWN_COLUMNS])}{', and more' * (len(columns) > SHOWN_COLUMNS)})"
        end = min(deadline, time.monotonic() + 1)
        database.set_progress_handler(lambda: time.monotonic() > end, 10_000)
        text += ", " + counted(database.execute(f"SELECT count(*) FROM {target}").fetchone()[0], "row")
        for row in database.execute(f"SELECT * FROM {target} LIMIT {int(sample)}"):
            text += ", such as: " + row_text([str(cell[:40] if isinstance(cell, bytes) else cell) for cell in row])
    return text


def describe_parquet(name: str) -> Preview:
    """The columns with their stored types, and the first rows."""
    if not (has("pyarrow") and has("pandas")):
        return unreadable("a Parquet table", "pyarrow")
    file = importlib.import_module("pyarrow.parquet").ParquetFile(name)
    fields = list(file.schema_arrow)
    about = [
        f"a Parquet table of {counted(file.metadata.num_rows, 'row')}. It starts:",
        row_text([f.name for f in fields]),
    ]
    for batch in itertools.islice(
        file.iter_batches(3, columns=[f.name for f in fields[:SHOWN_COLUMNS]], use_threads=False), 1
    ):
        about += [row_text(list(map(str, row.values()))) for row in batch.to_pylist()]
    columns = ", ".join(f"{quoted(f.name)} ({str(f.type)[:80]})" for f in fields[:SHOWN_COLUMNS])
    columns += f", and {len(fields) - SHOWN_COLUMNS} more" * (len(fields) > SHOWN_COLUMNS)
    return Preview(
        "\n".join(about),
        f"Columns: {columns}\n" + to_copy(["import pandas as pd", f"df = pd.read_parquet({quoted(name)})"]),
    )


def describe_pdf(name: str) -> Preview:
    """The count of pages, and the first text."""
    if not has("pypdf"):
        return unreadable("a PDF", "pypdf")
    reader = importlib.import_module("pypdf").PdfReader(name)
    if reader.is_encrypted and not reader.decrypt(""):
        return Preview("a PDF with a password.", notes=["It has a password, and cannot be read without it."])
    texts = [page.extract_text(extraction_mode="layout") if "/Contents" in page else "" for page in reader.pages[:3]]
    about = f"a PDF of {counted(len(reader.pages), 'page')}"
    if not "".join(texts).strip():
        return Preview(
            f"{about}.", notes=["Its first pages hold no text. It may be a scan, which nothing here can read."]
        )
    start = "\n".join(line.strip() for text in texts for line in text.splitlines() if line.strip())
    code = [
        "import pypdf",
        f"reader = pypdf.PdfReader({quoted(name)})",
        'pages = [page.extract_text(extraction_mode="layout") if "/Contents" in page else "" for page in reader.pages]',
    ]
    return Preview(f"{about}. It starts:\n{fenced(start)}", to_copy(code))


def describe_word(name: str) -> Preview:
    """The first paragraphs and each table's first row, by the very code that the model is given."""
    code = [
        "import zipfile, xml.etree.ElementTree as ET",
        f'body = ET.parse(zipfile.ZipFile({quoted(name)}).open("word/document.xml")).find("{{*}}body")',
        "def texts(part):",
        '    return ["".join(t.text or "" if t.tag.endswith("}t") else " " * t.tag.endswith(("}tab", "}br"))',
        '                    for t in p.iterfind(".//{*}r/*")) for p in part.iterfind(".//{*}p")]',
        "paragraphs = texts(body)",
        'tables = [[[" ".join(texts(cell)) for cell in row.iterfind("{*}tc")] for row in table.iterfind("{*}tr")]',
        '          for table in body.iterfind(".//{*}tbl")]',
    ]
    made: dict[str, list[list[list[str]]]] = {}
    exec("\n".join(code), made)
    paragraphs, tables = [str(text) for text in made["paragraphs"] if text], made["tables"]
    about = f"a Word document with {counted(len(tables), 'table')}. It starts:\n" + fenced("\n".join(paragraphs[:12]))
    for at, table in enumerate(tables[:SAMPLED_TABLES]):
        about += f"\ntables[{at}] has {counted(len(table), 'row')} of text: " + "; ".join(map(row_text, table[:2]))
    return Preview(about, to_copy(code))
