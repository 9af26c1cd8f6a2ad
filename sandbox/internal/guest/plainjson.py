"""JSON by the standard library's C half alone. Its Python half imports `re`, which takes longer
than all the rest of the supervisor's start."""

from __future__ import annotations

from _json import encode_basestring_ascii, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Options:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


scan = make_scanner(Options)  # type: ignore[arg-type]


def loads(text: bytes) -> Any:
    try:
        return scan(text.decode(), 0)[0]
    except Exception as error:
        raise ValueError("malformed JSON") from error


def dumps(value: object) -> str:
    """Encode strings, finite numbers, booleans, and lists and dictionaries of them."""
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join([dumps(key) + ":" + dumps(item) for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return repr(value).lower()
