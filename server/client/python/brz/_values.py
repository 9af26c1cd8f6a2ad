"""Python values as JSON text, for the adapters. This file runs both here and in the sandbox.

What the sandbox sends is hostile. So `loads` builds only the types in _BUILDERS, and the text never names a class,
a module or a file. There is no pickle.
"""

from __future__ import annotations

import base64
import dataclasses
import datetime
import decimal
import enum
import fractions
import importlib
import io
import json
import math
import pathlib
import re
import sys
import uuid
from collections.abc import Callable, Mapping, MappingView
from typing import Any

TAG = "$"  # {"$": [kind, part, ...]} is a value that JSON lacks
_MAX_DIGITS = 4300  # Python's own limit for an integer in JSON
_MAX_AXES = 64  # numpy's

# Types of a fixed, small width. Others could ask for any amount of memory, or name a time zone's file.
_DTYPE = re.compile(
    r"object|str|string|bool|boolean|(u?int|U?Int)(8|16|32|64)|[fF]loat(16|32|64)|complex(64|128)"
    r"|(datetime|timedelta)64\[[A-Za-z]+(, (?!dateutil)[\w+:-]+(/[\w+-]+)*)?\]|period\[[\w-]+\]"
    r"|interval\[(int64|float64), [a-z]+\]"
)


def dumps(value: object) -> str:
    return json.dumps(_encode(value), separators=(",", ":"))


def loads(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_build)


def _tagged(kind: str, *parts: object) -> dict[str, object]:
    return {TAG: [kind, *map(_encode, parts)]}


def _is(value: object, module: str, *names: str) -> bool:
    """isinstance, without importing a package that nothing has used."""
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], name) for name in names))


def _encode(value: Any) -> object:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, range, MappingView)):
        return list(map(_encode, value))  # type: ignore[arg-type]
    if isinstance(value, Mapping):
        if TAG not in value and all(isinstance(key, str) for key in value):
            return {key: _encode(item) for key, item in value.items()}
        return _tagged("dict", *map(list, value.items()))
    for collection in (tuple, set, frozenset):
        if isinstance(value, collection):
            return _tagged(collection.__name__, *value)
    for encode in (_from_pandas, _from_numpy, _from_picture, _from_standard):
        if encoded := encode(value):
            return encoded
    if isinstance(value, (pathlib.PurePath, uuid.UUID)):
        return str(value)
    if isinstance(value, enum.Enum):
        return _encode(value.value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: _encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if _is(value, "pydantic", "BaseModel"):
        return _encode(value.model_dump())
    raise TypeError(
        f"a {type(value).__name__} cannot pass in or out of the sandbox; "
        "use text, numbers, dates, bytes, lists, dicts, arrays, DataFrames, images or figures"
    )


def _from_standard(value: object) -> object:
    if isinstance(value, (bytes, bytearray)):
        return _tagged("bytes", base64.b64encode(value).decode())
    for moment in (datetime.datetime, datetime.date, datetime.time):
        if isinstance(value, moment):
            return _tagged(moment.__name__, value.isoformat())
    if isinstance(value, datetime.timedelta):
        return _tagged("timedelta", value.days, value.seconds, value.microseconds)
    if isinstance(value, complex):
        return _tagged("complex", value.real, value.imag)
    if isinstance(value, decimal.Decimal):
        return _tagged("Decimal", str(value))
    if isinstance(value, fractions.Fraction):
        return _tagged("Fraction", value.numerator, value.denominator)
    return None


def _from_numpy(value: Any) -> object:
    if _is(value, "numpy", "bool_", "integer", "floating", "complexfloating") and value.dtype.kind != "m":
        return _tagged("item", value.item())
    if _is(value, "numpy", "ndarray", "generic"):
        return _tagged("ndarray", value.ravel().tolist(), _dtype_name(value), list(value.shape))
    return None


def _from_pandas(value: Any) -> object:
    if "pandas" not in sys.modules:
        return None
    pandas = sys.modules["pandas"]
    if value is pandas.NA or value is pandas.NaT:
        return _tagged("NA" if value is pandas.NA else "NaT")
    if isinstance(value, pandas.DataFrame):
        return _tagged("DataFrame", value.index, value.columns, *(column.array for _, column in value.items()))
    if isinstance(value, pandas.Series):
        return _tagged("Series", value.index, value.name, value.array)
    if isinstance(value, pandas.MultiIndex):
        return _tagged("MultiIndex", *map(value.get_level_values, range(value.nlevels)))
    if isinstance(value, pandas.Index):
        return _tagged("Index", value.name, value.array)
    if isinstance(value, pandas.Categorical):
        return _tagged("Categorical", value.codes.tolist(), value.categories, value.ordered)
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return _tagged("column", value.tolist(), _dtype_name(value))
    if isinstance(value, (pandas.Timestamp, pandas.Timedelta)):
        return _tagged(type(value).__name__, value.isoformat())
    if isinstance(value, pandas.Period):
        return _tagged("Period", value.ordinal, value.freqstr)
    if isinstance(value, pandas.Interval):
        return _tagged("Interval", value.left, value.right, value.closed)
    return None


def _from_picture(value: Any) -> object:
    png = io.BytesIO()
    if _is(value, "matplotlib.figure", "Figure"):
        value.savefig(png, format="png", bbox_inches="tight")
    elif _is(value, "PIL.Image", "Image"):
        image = value.to_raw() if hasattr(value, "to_raw") else value  # smolagents wraps its images
        (image.convert("RGB") if image.mode in ("CMYK", "YCbCr", "HSV") else image).save(png, format="PNG")
    else:
        return None
    return _tagged("Image", png.getvalue())


def _dtype_name(values: Any) -> str:
    return str(values.dtype) if _DTYPE.fullmatch(str(values.dtype)) else "object"


def _dtype(name: str) -> str:
    if not _DTYPE.fullmatch(name):
        raise ValueError(f"the dtype {name!r:.60} is not accepted")
    return name


def _pandas() -> Any:
    return importlib.import_module("pandas")


def _to_decimal(text: str) -> decimal.Decimal:
    """Bound its size, since int() of one such as 1e999999999 would hold this whole process."""
    number = decimal.Decimal(text)
    if abs(number.adjusted()) > _MAX_DIGITS or len(text) > _MAX_DIGITS:
        raise ValueError(f"a Decimal may have {_MAX_DIGITS} digits, written out")
    return number


def _to_array(values: list[object], dtype: str, shape: list[int]) -> object:
    if len(shape) > _MAX_AXES or math.prod(max(length, 1) for length in shape) > max(len(values), 1 << 16):
        raise ValueError("an array's shape is larger than its values")
    array = importlib.import_module("numpy").fromiter(values, "object" if dtype == "str" else _dtype(dtype))
    return array.reshape(shape)[()]


def _to_frame(index: Any, columns: object, *data: Any) -> object:
    if any(len(column) != len(index) for column in data):  # pandas would repeat a single value for every row
        raise ValueError("a DataFrame's columns must be as long as its index")
    frame = _pandas().DataFrame(dict(enumerate(data)), index=range(len(index)))
    return frame.set_axis(index, axis=0).set_axis(columns, axis=1)


def _to_image(png: bytes) -> object:
    image = importlib.import_module("PIL.Image")
    image.open(io.BytesIO(png), formats=["PNG"]).verify()
    return image.open(io.BytesIO(png), formats=["PNG"])


_BUILDERS: dict[str, Callable[..., object]] = {
    "dict": lambda *pairs: dict(pairs),
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "item": lambda value: value,
    "bytes": base64.b64decode,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timedelta": datetime.timedelta,
    "complex": complex,
    "Decimal": _to_decimal,
    "Fraction": lambda numerator, denominator: fractions.Fraction(numerator, int(denominator)),
    "ndarray": _to_array,
    "Image": _to_image,
    "NA": lambda: _pandas().NA,
    "NaT": lambda: _pandas().NaT,
    "Timestamp": lambda text: _pandas().Timestamp(text),
    "Timedelta": lambda text: _pandas().Timedelta(text),
    "Period": lambda ordinal, frequency: _pandas().Period(ordinal=ordinal, freq=frequency),
    "Interval": lambda left, right, closed: _pandas().Interval(left, right, closed),
    "column": lambda values, dtype: _pandas().Series(values, dtype=_dtype(dtype)),
    "Categorical": lambda codes, names, ordered: _pandas().Categorical.from_codes(codes, names, ordered),
    "Index": lambda name, values: _pandas().Index(values, dtype=values.dtype, name=name, tupleize_cols=False),
    "MultiIndex": lambda *levels: _pandas().MultiIndex.from_arrays(levels),
    "Series": lambda index, name, values: _pandas().Series(values, name=name).set_axis(index),
    "DataFrame": _to_frame,
}


def _build(fields: dict[str, Any]) -> object:
    if TAG not in fields:
        return fields
    kind, *parts = fields[TAG]
    if kind not in _BUILDERS:
        raise ValueError(f"{kind!r:.60} is not a kind of value that may pass in or out of the sandbox")
    return _BUILDERS[kind](*parts)
