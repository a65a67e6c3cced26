"""Turns fitted objects into JSON plus plain arrays, and back, without running stored code.

Only dataclasses marked `@stored` can be rebuilt. Their tags and field names are the storage format:
a field added later needs a default, and none may be renamed without a migration.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from prevalent.arrays import Array
from prevalent.errors import DamagedError, quote

T = TypeVar("T")

_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


def stored(tag: str) -> Callable[[type[T]], type[T]]:
    """Marks a dataclass as storable under `tag`."""

    def register(cls: type[T]) -> type[T]:
        _CLASSES[tag], _TAGS[cls] = cls, tag
        return cls

    return register


def pack(root: object) -> tuple[Any, dict[str, Array]]:
    """A JSON tree and the numeric arrays that it refers to by name."""
    arrays: dict[str, Array] = {}

    def walk(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"a{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        if isinstance(value, np.generic):
            return value.item()
        if type(value) in _TAGS:
            parts = {field.name: walk(getattr(value, field.name)) for field in fields(value)}
            return {"object": _TAGS[type(value)], "fields": parts}
        if isinstance(value, dict):
            return {"dict": {name: walk(item) for name, item in value.items()}}
        if isinstance(value, tuple):
            return {"tuple": [walk(item) for item in value]}
        if isinstance(value, list):
            return [walk(item) for item in value]
        if value is None or isinstance(value, str | int | float):
            return value
        raise TypeError(f"A {type(value).__name__} cannot be stored.")

    return walk(root), arrays


def unpack(tree: Any, arrays: Mapping[str, Array]) -> Any:
    """The inverse of `pack`. The modules that define the stored classes must have been imported."""
    if isinstance(tree, list):
        return [unpack(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    if "tuple" in tree:
        return tuple(unpack(tree["tuple"], arrays))
    if "dict" in tree:
        return {name: unpack(item, arrays) for name, item in tree["dict"].items()}
    if tree["object"] not in _CLASSES:
        raise DamagedError(f"The stored part {quote(tree['object'])} is unknown. Upgrade Prevalent.")
    return _CLASSES[tree["object"]](**{name: unpack(item, arrays) for name, item in tree["fields"].items()})
