"""Labelled data made fit to train on or score against, with an account of every row left out."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from semtasks import console
from semtasks.data.options import Duplicates, naming
from semtasks.data.records import Pair, Place, Record, Scale, rows_listing
from semtasks.data.records.ids import unqualified
from semtasks.data.records.reading import DataFile
from semtasks.errors import InputError, listing, quote


@dataclass
class Gold:
    file: DataFile
    records: list[Record]
    _left_out: dict[str, list[Place]] = field(default_factory=dict)

    @property
    def skipped(self) -> dict[str, list[int]]:
        """From each reason to the rows that it applies to."""
        return {reason: [place.row for place in places] for reason, places in self._left_out.items()}

    def skip(self, reason: str, applies: Callable[[Record], bool]) -> None:
        if places := [record.place for record in self.records if applies(record)]:
            self._left_out[reason] = places
            self.records = [record for record in self.records if not applies(record)]

    def skip_unlabelled(self) -> None:
        self.skip("no label", lambda record: record.label is None)

    def skip_incomplete(self) -> None:
        """A pair without both articles teaches nothing. A question can be answered without its article."""
        self.skip("an article is empty", lambda record: isinstance(record, Pair) and not all(record.texts))

    def merge_repeats(self, policy: Duplicates) -> None:
        counts = Counter(record.id for record in self.records)
        groups: dict[str, list[Record]] = {}
        for record in self.records:
            if counts[record.id] > 1:
                groups.setdefault(record.id, []).append(record)
        merged = {name: _merge(group, policy) for name, group in groups.items()}
        kept = [merged.get(r.id, r) for r in self.records if r.id not in groups or r is groups[r.id][0]]
        self.skip("a repeated id, counted once", lambda r: r.id in merged and r.place != merged[r.id].place)
        self.records = kept

    def outside(self, scale: Scale) -> str:
        """The complaint about scores that do not fit `scale`, if there is one."""
        pairs = [record for record in self.records if isinstance(record, Pair)]
        stray = next((pair for pair in pairs if pair.label is not None and pair.label not in scale), None)
        if stray is None:
            return ""
        scores = [pair.label for pair in pairs if pair.label is not None]
        low, high = math.floor(min(scores)), math.ceil(max(scores))
        low, high = (0, 1) if 0 <= low <= high <= 1 else (low, high) if low < high else (min(low, 0), max(high, 0))
        return (
            f"{stray.place}: the score {stray.label:g} is outside the scale {scale} (this file runs from "
            f"{min(scores):g} to {max(scores):g}); declare yours with `scale=FAR:CLOSE`, such as "
            f'`scale="{low}:{high}"` '
            f'if higher means more alike, or `scale="{high}:{low}"` if lower does'
        )

    def skip_messages(self) -> list[str]:
        return [
            f"{self.file.path}: skipped {len(places):,} row(s), {reason}: {rows_listing(places)}"
            for reason, places in self._left_out.items()
        ]

    def why_empty(self) -> str:
        """For a file that has no usable row."""
        found = f"{self.file.path}: no row is usable: among the columns {listing(self.file.header, 20)},"
        if "an article is empty" in self._left_out:
            return (
                f"{found} no labelled pair has both of its articles; name the columns with "
                f"{naming('text1', 'text2')}, or check `articles` or `texts`"
            )
        field_name = "label" if self.file.task == "mc" else "Overall"
        inside = "; if -1 is a score, declare the `scale`" if self.file.task == "sim" else ""
        return (
            f"{found} no row has a label (an empty cell and -1 mean none{inside}); name the column with "
            f"{naming(field_name)}, or use predict for unlabelled data"
        )


def _merge(group: Sequence[Record], policy: Duplicates) -> Record:
    first = group[0]
    other = next((r for r in group if (r.inputs, r.label) != (first.inputs, first.label)), None)
    if other is None or policy == "first":
        return first
    if policy == "last":
        return group[-1]
    if policy == "mean" and isinstance(first, Pair):
        return replace(first, label=fmean(record.label for record in group if record.label is not None))
    raise other.place.error(
        f"id {quote(first.id)} is also in {rows_listing([first.place]).replace('rows', 'row')}, with different values; "
        f'settle it with `duplicates="first"`, or last{" or mean" if isinstance(first, Pair) else ""}'
    )


def read_gold(file: DataFile, scale: Scale | None, *, training: bool = False) -> Gold:
    """With no `scale`, scores outside the task's own draw a warning, not an error."""
    gold = Gold(file, file.labelled(scale))
    unlabelled = [record for record in gold.records if record.label is None]
    if len(unlabelled) == len(gold.records):
        raise InputError(gold.why_empty())
    if unlabelled and not file.options.skip_unlabelled:
        inside = " If -1 is a score, declare the `scale`" if file.task == "sim" else ""
        raise unlabelled[0].place.error(
            f"no label ({len(unlabelled):,} of {len(gold.records):,} rows have an empty cell or -1); add it, or leave "
            f"such rows out with `skip_unlabelled=True`.{inside}"
        )
    gold.skip_unlabelled()
    if complaint := gold.outside(scale or Scale()):
        if scale:
            raise InputError(complaint)
        console.warn(complaint)
    if training:
        gold.skip_incomplete()
    gold.merge_repeats(file.options.duplicates)
    for message in gold.skip_messages():
        console.warn(message)
    if not gold.records:
        raise InputError(gold.why_empty())
    return gold


def fingerprint(records: Iterable[Record]) -> str:
    """A hash of what was read, the same whatever the file's name, format or encoding."""
    digest = hashlib.sha256()
    for record in records:
        aspects = record.aspects if isinstance(record, Pair) else ()
        digest.update(json.dumps([unqualified(record), record.inputs, record.label, aspects, record.sources]).encode())
    return digest.hexdigest()
