"""Warnings about how a file was read. A command reads its file several times, and each is given once."""

from semtasks import console
from semtasks.data.records import Place, rows_listing

_EXAMPLES = 8


class Notices:
    def __init__(self, *, silent: bool = False) -> None:
        """`silent` is for a look at a file, ahead of the reading that will give the warnings."""
        self._silent = silent
        self._said: dict[str, None] = {}
        self._tallies: dict[tuple[str, str], tuple[int, list[Place]]] = {}

    @property
    def said(self) -> list[str]:
        return list(self._said)

    def say(self, warning: str) -> None:
        if warning not in self._said:
            self._said[warning] = None
            if not self._silent:
                console.warn(warning)

    def begin(self) -> None:
        """Forget the counts of a reading that stopped early."""
        self._tallies.clear()

    def count(self, place: Place, fault: str, remedy: str = "") -> None:
        """One of the rows that `end` reports together. `fault` completes "3 row(s) ..."."""
        total, examples = self._tallies.get((fault, remedy), (0, []))
        self._tallies[fault, remedy] = (total + 1, examples if total >= _EXAMPLES else [*examples, place])

    def end(self) -> None:
        for (fault, remedy), (total, examples) in self._tallies.items():
            where = rows_listing(examples, total)
            self.say(f"{examples[0].file}: {total:,} row(s) {fault}: {where}{'. ' * bool(remedy)}{remedy}")
