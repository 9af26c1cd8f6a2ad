"""Prints one line of JSON for each file: what it holds, and how to read it.

The arguments are the profile's packages, joined by commas, and then the files.
It runs inside a sandbox, on the standard library alone.
"""

from __future__ import annotations

import codecs
import csv
import io
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path

from recipes import quoted, summary, with_loop, with_pandas
from table import find_table
from workbook import describe_workbook

SECONDS = 4.0  # for all files
HEAD_BYTES = 1 << 16
MAX_PREVIEW = 6000
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What text in each script looks like once it is decoded right. Western text has few such runs.
SCRIPTS = {
    "cp932": r"[\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e]+",
    "cp949": r"[\uac00-\ud7a3]+",
    "gbk": r"[\u3000-\u303f\u4e00-\u9fff\uff01-\uff5e]+",
    "cp1251": r"[\u0401-\u0491«»№\u2013\u2014]+",
}
COMMON = {"cp932": "shift_jis", "cp949": "iso2022_kr", "gbk": "gb2312", "cp1251": "cp1251"}


def decodes(path: Path, encoding: str) -> bool:
    """Whether the whole file is in that encoding."""
    try:
        with path.open(encoding=encoding) as stream:
            while stream.read(1 << 20):
                pass
    except UnicodeError:
        return False
    return True


def find_encoding(path: Path, head: bytes) -> str | None:
    """The file's encoding, or None if it is not text."""
    for mark, encoding in MARKS.items():
        if head.startswith(mark) and decodes(path, encoding):
            return encoding
    for encoding, high, low in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if high.count(0) > len(high) / 2 > 10 * low.count(0) and decodes(path, encoding):
            return encoding
    if len(re.findall(rb"[\0-\x08\x0e-\x1a]", head)) > 2 + len(head) / 50 or head.startswith((b"%PDF", b"\x89PNG")):
        return None
    if decodes(path, "utf-8"):
        return "utf-8"
    if len(b"".join(re.findall(rb"(?:[\x80-\xff][@-~]?){3,}", head))) > len(re.findall(rb"[\x80-\xff]", head)) / 2:
        for encoding, script in SCRIPTS.items():
            foreign = re.sub(r"[\0-\x7f]", "", head.decode(encoding, "ignore"))
            usual = foreign.encode(COMMON[encoding], "ignore").decode(COMMON[encoding])
            if len("".join(re.findall(script, usual))) > 0.9 * len(foreign) and decodes(path, encoding):
                return encoding
    return "cp1252" if decodes(path, "cp1252") else "latin-1"


def find_separator(text: str, suffix: str) -> str | None:
    """The separator that gives the most rows of one width, or None if the text is no table."""
    declared = re.match(r'"?sep=(.)"?\s', text)
    if declared:
        return declared[1]
    if re.fullmatch(r"[^,\r\n]+(\s+-?\d+(,\d+)?)+\s*", text[:2000]) and "," in text:
        return ";"  # one column, with decimal commas
    scores = {}
    for separator in "\t;|,":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        widths = [len(row) for row in rows if "".join(row).strip()][:200]
        width, count = max(Counter(w for w in widths if w > 1).items(), key=lambda p: p[::-1], default=(0, 0))
        scores[separator] = (count / max(len(widths), 3), width > 2)
    best = max(scores, key=lambda separator: scores[separator])
    if suffix in {".csv", ".tsv"}:
        return best if scores[best][0] >= 0.3 else ","
    return best if suffix in {"", ".txt", ".dat", ".tab"} and scores[best][0] >= 0.8 else None


def describe_table(name: str, encoding: str, text: str, packages: list[str], deadline: float) -> str | None:
    """Describe delimited text, if that is what the file is."""
    separator = find_separator(text, Path(name).suffix.lower())
    if separator is None:
        return None
    spaced = 2 * text.count(separator + " ") > text.count(separator)
    with Path(name).open(encoding=encoding, newline="") as stream:
        rows = csv.reader(stream, delimiter=separator, skipinitialspace=spaced)
        table = find_table(rows, deadline, continental=separator == ";")
    if table is None:
        return None
    spacing = ["skipinitialspace=True"] * spaced
    if "pandas" in packages:
        arguments = [quoted(name), f"sep={quoted(separator)}", f"encoding={quoted(encoding)}", *spacing]
        code = with_pandas(table, "read_csv", arguments + ["index_col=False"] * table.ragged)
    else:
        arguments = [f'open({quoted(name)}, encoding={quoted(encoding)}, newline="")', f"delimiter={quoted(separator)}"]
        code = with_loop(table, ["import csv", f"lines = csv.reader({', '.join(arguments + spacing)})"])
    return summary(table, code, in_frame="pandas" in packages)


def describe(name: str, packages: list[str], deadline: float) -> str:
    """Describe one file."""
    path = Path(name)
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    if not head.strip():
        return "empty."
    if head.startswith(b"PK") and (path.suffix.lower() in {".xlsx", ".xlsm"} or b"xl/workbook.xml" in head):
        return describe_workbook(name, packages, deadline)
    encoding = find_encoding(path, head)
    if encoding is None:
        if path.suffix.lower() in {".xls", ".xlsb", ".ods"} and "python-calamine" in packages:
            return f'a workbook. Read it with pd.read_excel({quoted(name)}, sheet_name=None, engine="calamine").'
        return f"binary, starting {head[:12]!r}."
    text = head.decode(encoding, "ignore")
    start = "\n".join(line[:200] for line in text.splitlines()[:12])[:800]
    return describe_table(name, encoding, text, packages, deadline) or (
        f"text. Open it with open({quoted(name)}, encoding={quoted(encoding)}). It starts:\n````\n{start}\n````"
    )


def main() -> None:
    """Describe each file in its share of the time."""
    packages, names = sys.argv[1].split(","), sys.argv[2:]
    csv.field_size_limit(1 << 22)
    end = time.monotonic() + SECONDS
    for done, name in enumerate(names):
        now = time.monotonic()
        try:
            text = describe(name, packages, now + max(0.5, (end - now) / (len(names) - done)))
        except Exception as error:  # a damaged file must not cost the others their previews
            text = f"it could not be previewed, and may be damaged ({type(error).__name__})."
        while len(text) > MAX_PREVIEW:  # whole sheets go first, then all but the first lines
            text = text.rpartition("\nSheet ")[0] or text.partition("\nTo read it")[0][:MAX_PREVIEW]
        sys.stdout.write(json.dumps({"name": name, "text": text}, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
