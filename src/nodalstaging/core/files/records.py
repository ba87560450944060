"""The one loader of stored records: the inverse of `dataclasses.asdict`, after a trip through JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Stored = TypeVar("Stored")


def load_record(kind: type[Stored], stored: Mapping[str, Any]) -> Stored:
    """Build a dataclass and those inside it. A field that is absent takes its default, and an unknown one is ignored.

    Raises `ValueError` if the record is malformed, or lacks a field that has no default.
    """
    try:
        return _loader(kind)(stored)  # type: ignore[arg-type]
    except (AttributeError, TypeError) as error:
        raise ValueError(f"not a {kind.__name__}") from error


@cache
def _loader(kind: Any) -> Callable[[Any], Any]:
    origin, inner = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if isinstance(kind, type) and is_dataclass(kind):
        fields = {name: _loader(hint) for name, hint in get_type_hints(kind).items()}
        return lambda stored: kind(**{name: fields[name](value) for name, value in stored.items() if name in fields})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind
    if origin is UnionType and len(inner) == 1:
        load = _loader(inner[0])
        return lambda stored: None if stored is None else load(stored)
    if origin in (dict, Mapping):
        load = _loader(inner[1])
        return lambda stored: {key: load(value) for key, value in stored.items()}
    if origin in (tuple, Sequence, list):
        load, container = _loader(inner[0]), list if origin is list else tuple
        return lambda stored: container(map(load, stored))
    return lambda stored: stored
