"""The rows that a run trains on and is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TypeVar

from semtasks import console
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records import Record, article_hash, direction, ids, rows_listing
from semtasks.data.records.gold import fingerprint, read_gold
from semtasks.data.records.quality import Survey
from semtasks.data.records.reading import DataFile
from semtasks.data.records.splitting import Fold, all_keys, hold_out, overlap_warning
from semtasks.errors import InputError
from semtasks.run.folder import RunFolder
from semtasks.run.record import DataUsed
from semtasks.run.settings import Settings
from semtasks.run.trained_rows import TrainedRows

T = TypeVar("T")


@dataclass
class Corpus:
    train: list[Record]
    dev: list[Record]
    also: dict[str, list[Record]]
    trained_rows: TrainedRows = field(default_factory=TrainedRows)
    """Once it has trained: with those of the run that it continues from."""
    trained_on: dict[str, list[bool]] = field(default_factory=dict)
    """For each part that is scored, which of its rows are among those."""

    def counted(self, role: str, items: Sequence[T]) -> list[T]:
        """Of one item for each row of a part, those that its score counts. A training score counts all."""
        return [item for item, seen in zip(items, self.trained_on[role], strict=True) if not seen] or list(items)

    def parts(self) -> dict[str, list[Record]]:
        also = {f"also-score {number}": records for number, records in enumerate(self.also.values(), 1)}
        return {"train": self.train, "dev": self.dev, **also}

    def used(self) -> dict[str, DataUsed]:
        return {
            role: DataUsed(
                files=list(dict.fromkeys(record.place.file for record in records)),
                rows=len(records),
                sha256=fingerprint(records),
                trained_on=sum(self.trained_on.get(role, ())),
            )
            for role, records in self.parts().items()
        }


@dataclass(frozen=True)
class Sources:
    """Where a run's rows come from."""

    train: Sequence[PathName]
    dev: PathName | None = None
    also: Sequence[PathName] = ()
    read: ReadOptions = field(default_factory=ReadOptions)
    fold: Fold | None = None
    """Without `dev`, the rows to hold out, whatever `seed` and `limit` are."""

    @property
    def files(self) -> list[PathName]:
        return [*self.train, *self.also, *filter(None, (self.dev, self.read.texts, self.read.articles))]


def read_corpus(settings: Settings, sources: Sources) -> Corpus:
    def read(path: PathName, training: bool = False) -> list[Record]:
        file = DataFile(path, sources.read).expect(settings.task, f"train-{settings.task}")
        records = read_gold(file, settings.score_scale, training=training).records
        upside_down = direction.upside_down_warning(records, settings.score_scale)
        for warning in filter(None, [*Survey(records).warnings(), upside_down]):
            console.warn(warning)
        return records

    if not sources.train:
        raise InputError("give --train FILE")
    if settings.task == "sim":
        console.note(direction.statement(settings.score_scale))
    rows = [record for path in sources.train for record in read(path, training=True)]
    translated = [record for record in rows if record.sources]
    originals = [record for record in rows if not record.sources]
    if not originals:
        originals, translated = translated, []
    rows.clear()
    if _ids_repeat(originals):
        originals = ids.qualified(originals)
    if _ids_repeat([*originals, *translated]):
        translated = ids.qualified(translated)
    held_out: list[Record] = []
    if sources.fold and sources.dev is None:
        originals, held_out = sources.fold.split(originals)
    if settings.limit and settings.limit < len(originals):
        originals = originals[: settings.limit]
        kept = {article_hash(text) for record in originals for text in record.texts}
        translated = [record for record in translated if kept.issuperset(record.sources)]
    if sources.dev is not None:
        held_out = read(sources.dev)
    elif not held_out:
        originals, held_out = hold_out(originals, settings.seed)
        console.note(f"No --dev: holding out {len(held_out):,} of the training rows.")
    corpus = Corpus(originals, held_out, {str(path): read(path) for path in sources.also})
    scored = [corpus.dev, *corpus.also.values()]
    unseen = set().union(*map(all_keys, scored))
    safe = [record for record in translated if not record.article_keys & unseen]
    if len(safe) < len(translated):
        console.warn(f"left out {len(translated) - len(safe):,} back-translation(s) of articles that are scored")
    corpus.train += safe
    parent = RunFolder.named(settings.model)
    corpus.trained_rows = TrainedRows.of(corpus.train) | (parent.trained_rows() if parent else TrainedRows())
    leaks = []
    for role, records in list(corpus.parts().items())[1:]:
        corpus.trained_on[role] = [record in corpus.trained_rows for record in records]
        places = [record.place for record in compress(records, corpus.trained_on[role])]
        if len(places) == len(records):
            leaks.append(f"{places[0].file}: the run trains on every {role} row, so that figure is a training score")
            continue
        if places:
            leaks.append(
                f"{places[0].file}: the {role} score leaves out {len(places):,} of {len(records):,} rows, which the "
                f"run trains on: {rows_listing(places)}"
            )
        leaks.append(overlap_warning(corpus.train, corpus.counted(role, records)))
    for warning in [*filter(None, leaks), *Survey(corpus.train).language_warnings(settings.model)]:
        console.warn(warning)
    return corpus


def _ids_repeat(records: list[Record]) -> bool:
    """Files without ids each count their rows from 0."""
    return len({record.id for record in records}) < len(records)
