"""One or several models applied to a stream of records."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semtasks import console
from semtasks.augment.bertscore import Reranker
from semtasks.data.options import check_batch_size
from semtasks.data.records import Record
from semtasks.encoders import devices
from semtasks.encoders.batching import windows
from semtasks.errors import InputError, SemtasksError
from semtasks.evaluation.predictions import Prediction
from semtasks.heads import open_head
from semtasks.heads.base import OWN_WEIGHTS, Head, Tick
from semtasks.model.members import BATCH_SIZE, System
from semtasks.runs.folder import RunFolder

_REMEMBERED_ROWS = 8192


@dataclass
class Member:
    head: Head[Any]
    reranker: Reranker | None = None


class Predictor:
    """An ensemble averages its members' probabilities or scores."""

    def __init__(self, members: Sequence[Member], batch_size: int = BATCH_SIZE) -> None:
        self.members, self._batch_size = members, batch_size
        # A repeated row gets the very same prediction, not one that differs in its last digits.
        self._known: OrderedDict[bytes, np.ndarray] = OrderedDict()

    @classmethod
    def load(
        cls, systems: Sequence[System], records: Iterable[Record], device: str, batch_size: int, int8: bool
    ) -> "Predictor":
        """`records` are checked against every tokenizer before any weights load."""
        check_batch_size(batch_size)
        if int8 and device not in ("auto", "cpu"):
            raise InputError("--int8 runs on the CPU; leave out either it or --device")
        target = devices.choose("cpu" if int8 else device)
        heads = [open_head(system.settings, RunFolder(system.name)) for system in systems]
        for window in windows(records):
            for head in heads:
                head.check(window)
        members = []
        with devices.explaining_memory("use a smaller model, or fewer at once"):
            for system, head in zip(systems, heads, strict=True):
                head.load()
                if system.record and not head.restored:
                    raise InputError(
                        f"the run {system.name} is damaged: model/{OWN_WEIGHTS} is missing or does not match its "
                        "run.json; copy the whole run, or train again"
                    )
                if int8:
                    from semtasks.encoders.int8 import quantise

                    quantise(head)
                reranker = Reranker(str(RunFolder(system.name).reranker), target) if system.settings.rerank else None
                members.append(Member(head.to(target), reranker))
        return cls(members, batch_size)

    def run(
        self, records: Iterable[Record], total: int, title: str = "Predicting"
    ) -> Iterator[tuple[Record, Prediction]]:
        """Every record with its prediction, in order."""
        passes = len(self.members)
        with (
            console.Meter(title, total * passes, "rows") as meter,
            devices.explaining_memory("give a smaller --batch-size or --max-length"),
        ):
            for window in windows(records):
                yield from zip(window, self._window(window, meter.advance), strict=True)

    def _window(self, records: list[Record], tick: Tick) -> list[Prediction]:
        keys = [hashlib.blake2b(repr(record.inputs).encode(), digest_size=16).digest() for record in records]
        fresh = {key: record for key, record in zip(keys, records, strict=True) if key not in self._known}
        if fresh:
            outputs = [self._member(member, list(fresh.values()), tick) for member in self.members]
            for (key, record), rows in zip(fresh.items(), zip(*outputs, strict=True), strict=True):
                self._known[key] = np.mean(rows, axis=0)
                if not np.isfinite(self._known[key]).all():
                    raise SemtasksError(
                        f"{record.place}: the model's output is NaN, so its weights are damaged or training "
                        "diverged; train again with a lower --lr"
                    )
        tick((len(records) - len(fresh)) * len(self.members))
        predictions = [Prediction.of(record, self._known[key]) for key, record in zip(keys, records, strict=True)]
        while len(self._known) > _REMEMBERED_ROWS:
            self._known.popitem(last=False)
        return predictions

    def _member(self, member: Member, records: list[Any], tick: Tick) -> list[np.ndarray]:
        if member.reranker:
            records = member.reranker.rerank(records)
        return member.head.predict(records, self._batch_size, tick)
