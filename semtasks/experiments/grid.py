"""A grid of settings, as its combinations."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import TypeVar

T = TypeVar("T")


def combinations(grid: Mapping[str, Sequence[T]]) -> list[dict[str, T]]:
    """The last setting changes fastest. An empty grid has one combination."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def written(value: object) -> str:
    """As a setting is typed."""
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def label(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={written(value)}" for name, value in values.items())
