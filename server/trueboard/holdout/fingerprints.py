"""Telling a user's candidates and items apart by their content."""

import dataclasses
import hashlib
import json
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np


class _Opaque(Exception):
    """Two such objects may look alike and behave differently."""


def fingerprint(value: Any, *, in_order: bool = False) -> bytes | None:
    """Of plain data: text, numbers, arrays, and collections or dataclasses of those. Anything else has none.

    With `in_order`, the order of a dictionary counts, as it does where a prompt is put together from one.
    """
    try:
        return hashlib.sha256(_written(value, in_order).encode()).digest()
    except (_Opaque, RecursionError):
        return None


def outline(item: Any) -> bytes:
    """Of any object, from as much plain data as it shows. It can only tell that two differ."""
    if isinstance(item, PurePath):
        item = item.as_posix()
    if whole := fingerprint(item):
        return whole
    parts = item if isinstance(item, list | tuple) else getattr(item, "__dict__", {}).values()
    parts = item.values() if isinstance(item, dict) else parts
    return b"".join(fingerprint(each) or b"?" for each in parts)


def survives_json(value: Any) -> bool:
    try:
        return fingerprint(json.loads(json.dumps(value))) == fingerprint(value) is not None
    except (TypeError, ValueError, RecursionError):
        return False


def _written(value: Any, in_order: bool) -> str:
    kind, written = type(value), partial(_written, in_order=in_order)
    if value is None or kind in (bool, int, float, str, bytes):
        return ascii(value)
    if kind is np.ndarray or isinstance(value, np.generic):
        return f"{kind.__name__} {written(value.tolist())}"
    if kind is dict:
        parts = (list if in_order else sorted)(map(written, value.items()))
    elif kind in (set, frozenset):
        parts = sorted(map(written, value))
    elif kind in (list, tuple) or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        parts = list(map(written, value))
    elif dataclasses.is_dataclass(kind):
        fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(kind)}
        parts = [written(fields | getattr(value, "__dict__", {}))]
    else:
        raise _Opaque
    return f"{kind.__qualname__}({','.join(parts)})"
