"""Labelled data made fit to train on or score against, with an account of every row left out."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from semtasks import console
from semtasks.data.options import Duplicates
from semtasks.data.reading import DataFile
from semtasks.data.records import Pair, Record, Scale
from semtasks.errors import InputError, listing, quote


@dataclass
class Gold:
    file: DataFile
    records: list[Record]
    skipped: dict[str, list[int]] = field(default_factory=dict)
    """From each reason to the rows that it applies to."""

    def skip(self, reason: str, records: Iterable[Record]) -> None:
        rows = {record.place.row for record in records}
        if rows:
            self.skipped[reason] = sorted(rows)
            self.records = [record for record in self.records if record.place.row not in rows]

    def skip_unlabelled(self) -> None:
        self.skip("no label", (record for record in self.records if record.label is None))

    def skip_incomplete(self) -> None:
        """A pair without both articles teaches nothing. A question can be answered without its article."""
        self.skip("an article is empty", (r for r in self.records if isinstance(r, Pair) and not all(r.texts)))

    def merge_repeats(self, policy: Duplicates) -> None:
        groups: dict[str, list[Record]] = {}
        for record in self.records:
            groups.setdefault(record.id, []).append(record)
        kept = [_merge(group, policy) for group in groups.values()]
        rows = {record.place.row for record in kept}
        self.skip("a repeated id, counted once", (r for r in self.records if r.place.row not in rows))
        self.records = kept

    def outside(self, scale: Scale) -> str:
        """The complaint about scores that do not fit `scale`, if there is one."""
        scored = [(r, r.label) for r in self.records if isinstance(r, Pair) and r.label is not None]
        for record, label in scored:
            if label not in scale:
                values = [value for _, value in scored]
                return (
                    f"{record.place}: the score {label:g} is outside the scale {scale} (this file runs from "
                    f"{min(values):g} to {max(values):g}); declare yours with --scale FAR:CLOSE, such as --scale 0:1"
                )
        return ""

    def skip_messages(self) -> list[str]:
        return [
            f"{self.file.path}: skipped {len(rows):,} row(s), {reason}: rows {listing(rows)}"
            for reason, rows in self.skipped.items()
        ]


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
        f"id {quote(first.id)} is also in row {first.place.row}, with different values; "
        f"settle it with --duplicates first or last{' or mean' if isinstance(first, Pair) else ''}"
    )


def read_gold(file: DataFile, scale: Scale | None, *, training: bool = False) -> Gold:
    """With no `scale`, scores outside the task's own draw a warning, not an error."""
    gold = Gold(file, file.labelled())
    unlabelled = [record for record in gold.records if record.label is None]
    if len(unlabelled) == len(gold.records):
        name = "label" if file.task == "mc" else "Overall"
        raise InputError(
            f"{file.path}: no row has a label; name the column with --column {name}=NAME, "
            "or use `semtasks predict` for unlabelled data"
        )
    if unlabelled and not file.options.skip_unlabelled:
        raise unlabelled[0].place.error(
            f"no label ({len(unlabelled):,} row(s) lack one); add it, or leave such rows out with --skip-unlabelled"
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
        raise InputError(f"{file.path}: no pair has both of its articles; check the text columns or --articles")
    return gold


def fingerprint(records: Iterable[Record]) -> str:
    """A hash of what was read, the same whatever the file's name, format or encoding."""
    digest = hashlib.sha256()
    for record in records:
        aspects = record.aspects if isinstance(record, Pair) else ()
        digest.update(json.dumps([record.id, record.inputs, record.label, aspects, record.sources]).encode())
    return digest.hexdigest()
