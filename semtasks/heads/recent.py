"""Remembering the latest results of work that is done in batches, which `functools.lru_cache` can't."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Recent(Generic[Result]):
    def __init__(self, size: int) -> None:
        self._size, self._known = size, OrderedDict[bytes, Result]()

    def results(
        self,
        keys: Sequence[bytes],
        items: Sequence[Item],
        compute: Callable[[list[Item]], Iterable[Result]],
        spared: Callable[[int], None],
    ) -> list[Result]:
        """One for each item. `compute` gets, in one call, each distinct item that is not remembered.

        `spared` is told how many others there were.
        """
        fresh = {key: item for key, item in zip(keys, items, strict=True) if key not in self._known}
        if fresh:
            self._known.update(zip(fresh, compute(list(fresh.values())), strict=True))
        spared(len(items) - len(fresh))
        found = [self._known[key] for key in keys]
        while len(self._known) > self._size:
            self._known.popitem(last=False)
        return found

    def clear(self) -> None:
        self._known.clear()
