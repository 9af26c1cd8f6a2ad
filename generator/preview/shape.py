"""Describes JSON by its shape: the keys and types at each level, merged over a list's items."""

from __future__ import annotations

import itertools
import json
import time
from collections.abc import Callable
from typing import IO

from cells import counted, quoted, shown
from summary import Preview, to_copy

MAX_ITEMS = 2000  # of each list
MAX_KEYS = 30
MAX_DEPTH = 6
MAX_SHAPE = 2500  # characters
NAMES = {bool: "true or false", int: "number", float: "number", type(None): "null"}


def shape(values: list[object], depth: int = 0) -> str:
    """The shapes that the values have."""
    found = list(dict.fromkeys(NAMES[type(value)] for value in values if type(value) in NAMES))
    if texts := [value for value in values if isinstance(value, str)]:
        found.insert(0, f"text like {shown(texts[0], 30)}")
    if lists := [value for value in values if isinstance(value, list)]:
        items = list(itertools.islice(itertools.chain.from_iterable(lists), MAX_ITEMS))
        size = f"{len(lists[0])} of " if len(values) == 1 and items else ""
        found.insert(0, f"[{size}{shape(items, depth + 1) if depth < MAX_DEPTH else '…'}]")
    if objects := [value for value in values if isinstance(value, dict)]:
        found.insert(0, "{" + (fields(objects, depth + 1) if depth < MAX_DEPTH else "…") + "}")
    return " or ".join(found)


def fields(objects: list[dict[str, object]], depth: int) -> str:
    """The keys of the objects, each with the shape of its values. One that some lack has a question mark."""
    by_key: dict[str, list[object]] = {}
    for key, value in itertools.chain.from_iterable(map(dict.items, objects)):
        by_key.setdefault(key, []).append(value)
    keys = list(by_key)
    if len(keys) > MAX_KEYS and len({type(values[0]) for values in by_key.values()}) == 1:
        values = [by_key[key][0] for key in keys[:MAX_ITEMS]]
        return f"{len(keys)} keys like {shown(keys[0])}, {shown(keys[1])}: {shape(values, depth)}"
    listed = [
        f"{quoted(k[:80])}{'?' * (len(by_key[k]) < len(objects))}: {shape(by_key[k], depth)}" for k in keys[:MAX_KEYS]
    ]
    return ", ".join(listed) + f", and {len(keys) - MAX_KEYS} more keys" * (len(keys) > MAX_KEYS)


def describe_json(read: Callable[[], IO[str]], imports: list[str], opening: str, deadline: float) -> Preview | None:
    """Describe one JSON value, or one on each line, if that is what the text is."""
    values, count, whole = [], 0, True
    with read() as stream:
        try:
            for count, line in enumerate(filter(str.strip, stream), 1):
                if count <= MAX_ITEMS:
                    values.append(json.loads(line))
                elif time.monotonic() > deadline:
                    whole = False
                    break
        except ValueError:
            count = 0
    if count > 1:
        about = f"JSON Lines, with {'' if whole else 'over '}{counted(count, 'value')}, each of"
        code = f"data = [json.loads(line) for line in {opening} if line.strip()]"
    else:
        about, code = "JSON of", f"data = json.load({opening})"
    if count == 0:
        with read() as stream:
            try:
                values = [json.load(stream)]
            except ValueError:
                return None
    about += f" this shape, where ? marks a key that some lack:\n{shape(values)[:MAX_SHAPE]}"
    return Preview(about, to_copy(["import json", *imports, code]))
