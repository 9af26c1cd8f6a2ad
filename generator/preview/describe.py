"""Prints one line of JSON for each file: what it holds, how to read it, and what that leaves out or guesses.

The arguments are its limits (seconds, and bytes of memory), the packages whose versions its first line
gives, and the files. It runs inside a sandbox, and needs only the standard library.
"""

from __future__ import annotations

import contextlib
import csv
import functools
import gc
import hashlib
import importlib.metadata
import json
import os
import re
import resource
import signal
import sys
import time
import zipfile
from pathlib import Path, PurePath

from cells import counted, quoted
from charset import HEAD_BYTES
from documents import describe_parquet, describe_pdf, describe_sqlite, describe_word
from summary import Preview
from text import Source, describe_text
from workbook import describe_workbook

MAX_PREVIEW = 7000  # characters
MAX_MEMBERS = 30  # of a zip, to list
PREVIEWED_MEMBERS = 3
PACKED = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}  # by first bytes, the module that unpacks
OFFICE = b"\xd0\xcf\x11\xe0"  # the formats before 2007, and any with a password


def describe(name: str, deadline: float) -> list[Preview]:
    """Describe one file, and then its parts. Its first bytes tell what it is, since names mislead."""
    with open(name, "rb") as stream:
        head = stream.read(HEAD_BYTES)
    if not head.strip():
        return [Preview("empty.")]
    if head.startswith(b"SQLite format 3\0"):
        return [describe_sqlite(name, deadline)]
    if head.startswith(b"PAR1") and b"\0" in head:
        return [describe_parquet(name)]
    if head.startswith(b"%PDF-"):
        return [describe_pdf(name)]
    if head.startswith(OFFICE) and PurePath(name).suffix.lower().startswith(".xl"):
        return describe_workbook(name, deadline)
    if head.startswith((b"PK\3\4", b"PK\5\6")):
        return describe_zip(name, deadline)
    source = Source(name, lambda: open(name, "rb"))
    for magic, module in PACKED.items():
        if head.startswith(magic):
            opener = functools.partial(importlib.import_module(module).open, name)
            inner = re.sub(r"(?i)\.(gz|bz2|xz)$", "", name)
            source = Source(inner, opener, f"{module}.open({quoted(name)})", [f"import {module}"])
    return [describe_text(source, deadline) or Preview(f"binary, starting {head[:12]!r}.")]


def describe_zip(name: str, deadline: float) -> list[Preview]:
    """Describe a zip's members, or the document that it is."""
    with zipfile.ZipFile(name) as archive:
        names = set(archive.namelist())
        if names & {"xl/workbook.xml", "xl/workbook.bin"} or name.lower().endswith(".ods"):
            return describe_workbook(name, deadline)
        if "word/document.xml" in names:
            return [describe_word(name)]
        members = [
            m for m in archive.infolist() if not m.is_dir() and not re.search(r"__MACOSX/|\.DS_Store$", m.filename)
        ]
        listed = ", ".join(f"{quoted(m.filename[:200])} ({m.file_size} bytes)" for m in members[:MAX_MEMBERS])
        previews = [
            Preview(f"a zip of {counted(len(members), 'file')}: {listed}{', and more' * (len(members) > MAX_MEMBERS)}.")
        ]
        if any(member.flag_bits & 1 for member in members):
            previews[0].notes.append("It has a password, and cannot be read without it.")
            return previews
        members.sort(key=lambda member: not re.search(r"(?i)\.([ct]sv|jsonl?)$", member.filename))
        for done, member in enumerate(chosen := members[:PREVIEWED_MEMBERS]):
            expression = f"zipfile.ZipFile({quoted(name)}).open({quoted(member.filename)})"
            source = Source(member.filename, functools.partial(archive.open, member), expression, ["import zipfile"])
            if preview := describe_text(source, share(deadline, len(chosen) - done)):
                preview.name = f"Member {quoted(member.filename)}"
                previews.append(preview)
    return previews


def share(deadline: float, parts: int) -> float:
    """The deadline for the next of so many parts."""
    now = time.monotonic()
    return now + max(0.2, (deadline - now) / parts)


def line_for(name: str, previews: list[Preview]) -> bytes:
    """A file's line. The parts that do not fit are named, and not described."""
    text, how, notes = "", "", []
    for done, part in enumerate(previews):
        label = f"{part.name}: " * bool(part.name)
        told = "".join(f"\n- {note}" for note in part.notes)
        if told and part.how:
            told = "\nNotes on that, which the user sees too:" + told
        if len(text + part.about + part.how + told) > MAX_PREVIEW:
            if done > 1:
                notes.append(f"The model is not shown {counted(len(previews) - done, 'part')}, from {part.name} on.")
                break
            if len(part.how) > MAX_PREVIEW:
                part.how, part.notes = "", ["It is too wide for the model to be given code that reads it."]
                told = ""
        text += f"\n{label}{part.about}\n{part.how}".rstrip() + told
        how += f"\n{label}{part.how}{told}" * bool(part.how)
        notes += [label + note for note in part.notes]
    line = {"name": name, "text": text.strip(), "how": how.strip(), "notes": notes}
    return json.dumps(line, ensure_ascii=False).encode("utf-8", "replace") + b"\n"


def report(line: bytes) -> None:
    """Print a line at once."""
    sys.stdout.buffer.write(line)
    sys.stdout.flush()


def kept_line(name: str) -> Path | None:
    """Where a session keeps the line for the file as it is now, so that a follow-up does not parse it again."""
    if not (folder := os.environ.get("PREVIEW_CACHE")):
        return None
    parts = [os.stat(part) for part in (name, name + "-wal") if os.path.exists(part)]  # SQLite writes to the second
    state = repr([name, *((part.st_ino, part.st_size, part.st_ctime_ns) for part in parts)])
    return Path(folder, hashlib.sha256(state.encode()).hexdigest())


def failed(why: str) -> list[Preview]:
    """The preview of a file that defeated its reader."""
    return [Preview("no preview.", notes=[f"It could not be previewed: {why}."])]


def describe_apart(name: str, deadline: float, limit: float, memory: int) -> None:
    """Describe a file in a process of its own, so that one which exhausts time or memory spoils no other."""
    kept = kept_line(name)
    with contextlib.suppress(OSError):
        if kept and (line := kept.read_bytes()).endswith(b"\n"):
            return report(line)
    if child := os.fork():
        if os.waitpid(child, 0)[1]:
            report(line_for(name, failed("it takes too much time or memory")))
        return
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, max(0.1, limit - time.monotonic()))
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + memory, held + memory))
    gc.disable()  # it would walk every row many times over
    try:
        previews = describe(name, deadline)
    except MemoryError:
        os._exit(1)
    except Exception as error:
        previews = failed(f"it may be damaged ({type(error).__name__}: {' '.join(str(error).split())[:100]})")
    signal.setitimer(signal.ITIMER_REAL, 0)
    report(line := line_for(name, previews))
    with contextlib.suppress(OSError):
        if kept:
            kept.parent.mkdir(exist_ok=True)
            kept.write_bytes(line)
    os._exit(0)


def main() -> None:
    """Describe each file in its share of the time, the small ones first so that the large get what is left."""
    seconds, memory, names = float(sys.argv[1]), int(sys.argv[2]), sorted(sys.argv[4:], key=os.path.getsize)
    versions = {}
    for package in filter(None, sys.argv[3].split(",")):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    print(json.dumps({"versions": versions}), flush=True)
    csv.field_size_limit(1 << 24)
    start = time.monotonic()
    for done, name in enumerate(names):
        left = len(names) - done
        describe_apart(name, share(start + 0.7 * seconds, left), share(start + seconds, min(left, 2)), memory)
