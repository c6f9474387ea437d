"""Warnings about how a file was read. A command reads its file several times, and each is given once."""

from semtasks import console
from semtasks.data.places import Place, rows_listing

_EXAMPLES = 8
_LEFT_OUT = "They were left out"


class Notices:
    def __init__(self, *, silent: bool = False) -> None:
        """`silent` is for a look at a file, ahead of the reading that will give the warnings."""
        self._silent = silent
        self._said: dict[str, None] = {}
        self._tallies: dict[tuple[str, str], tuple[int, list[Place]]] = {}
        self.left_out: dict[str, list[int]] = {}
        """From each cause to the numbers of the rows, pages or records that it applies to."""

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

    def count(self, place: Place, fault: str, remedy: str = "", unit: str = "row(s)") -> None:
        """One of the rows that `end` reports together. `fault` completes "3 row(s) ..."."""
        key = f"{unit} {fault}", remedy
        total, examples = self._tallies.get(key, (0, []))
        self._tallies[key] = (total + 1, examples if total >= _EXAMPLES else [*examples, place])

    def leave_out(self, place: Place, fault: str, unit: str) -> None:
        self.count(place, fault, _LEFT_OUT, unit)
        self.left_out.setdefault(f"{unit} {fault}", []).append(place.row)

    def total(self, fault: str) -> int:
        return sum(total for (counted, _), (total, _) in self._tallies.items() if counted.endswith(fault))

    def end(self, folder: str = "") -> None:
        """`folder` is where the files lie, if several were read."""
        for (fault, remedy), (total, examples) in self._tallies.items():
            where = rows_listing([place.within(folder) for place in examples], total)
            self.say(f"{folder or examples[0].file}: {total:,} {fault}: {where}{'. ' * bool(remedy)}{remedy}")
