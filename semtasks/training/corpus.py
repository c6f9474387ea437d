"""The rows that a run trains on and is scored on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TypeVar

from semtasks import console
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records import Record, article_hash, direction, ids, rows_listing
from semtasks.data.records.gold import fingerprint, read_gold
from semtasks.data.records.quality import Survey, language_warning
from semtasks.data.records.reading import DataFile
from semtasks.data.records.splitting import Fold, all_keys, hold_out, overlap_warning
from semtasks.errors import InputError
from semtasks.evaluation import held_out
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

    @property
    def also_roles(self) -> dict[str, str]:
        return {f"also-score {number}": name for number, name in enumerate(self.also, 1)}

    def scored(self) -> dict[str, list[Record]]:
        return {"dev": self.dev} | {role: self.also[name] for role, name in self.also_roles.items()}

    def parts(self) -> dict[str, list[Record]]:
        return {"train": self.train, **self.scored()}

    def counted(self, role: str, items: Sequence[T]) -> list[T]:
        """Of one item for each row of a part, those that its score counts. A training score counts all."""
        return [item for item, seen in zip(items, self.trained_on[role], strict=True) if not seen] or list(items)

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
    """Without `dev`, the rows to hold out, whatever `seed` is."""

    @property
    def files(self) -> list[PathName]:
        return [*self.train, *self.also, *filter(None, (self.dev, self.read.texts, self.read.articles))]


def read_corpus(settings: Settings, sources: Sources, *, limit_first: bool = False) -> Corpus:
    """`limit_first` is `RunRecord`'s."""

    def read(path: PathName, training: bool = False) -> list[Record]:
        file = DataFile(path, sources.read).expect(settings.task, f"train-{settings.task}")
        records = read_gold(file, settings.score_scale, training=training).records
        upside_down = direction.upside_down_warning(records, settings.score_scale)
        for warning in filter(None, [*Survey(records).warnings(), upside_down]):
            console.warn(warning)
        return records

    if not sources.train:
        raise InputError("give `train`, a file of labelled rows")
    if settings.task == "sim":
        console.note(direction.statement(settings.score_scale))
    files = [read(path, training=True) for path in sources.train]
    rows = [record for records in files for record in records]
    translated = [record for record in rows if record.sources]
    originals = [record for record in rows if not record.sources]
    if not originals:
        originals, translated = translated, []
    if _ids_repeat(originals):
        originals = ids.qualified(originals)
    if _ids_repeat([*originals, *translated]):
        translated = ids.qualified(translated)
    everything, together = len(originals), [*originals, *translated]
    if sources.dev is not None:
        dev = read(sources.dev)
    elif sources.fold:
        originals, dev = sources.fold.split(originals)
    else:
        originals, dev = hold_out(originals[: settings.limit] if limit_first else originals, settings.seed)
        console.note(f"No `dev`: holding out {len(dev):,} of the training rows.")
    corpus = Corpus(originals[: settings.limit], dev, {str(path): read(path) for path in sources.also})
    if settings.limit and len(corpus.train) < everything:
        kept = {article_hash(text) for record in corpus.train for text in record.texts}
        translated = [record for record in translated if kept.issuperset(record.sources)]
    unseen = set().union(*map(all_keys, corpus.scored().values()))
    safe = [record for record in translated if not record.article_keys & unseen]
    if len(safe) < len(translated):
        console.warn(f"left out {len(translated) - len(safe):,} back-translation(s) of articles that are scored")
    corpus.train += safe
    corpus.trained_rows = TrainedRows.of(corpus.train)
    if parent := RunFolder.named(settings.model):
        corpus.trained_rows |= held_out.trained_rows(parent, together, *files, *corpus.scored().values())
    corpus.trained_on = {role: [row in corpus.trained_rows for row in rows] for role, rows in corpus.scored().items()}
    for warning in filter(None, [*_leaks(corpus), language_warning(corpus.train, settings.model)]):
        console.warn(warning)
    return corpus


def _leaks(corpus: Corpus) -> Iterator[str]:
    for role, records in corpus.scored().items():
        places = [record.place for record in compress(records, corpus.trained_on[role])]
        if len(places) == len(records):
            yield f"{places[0].file}: the run trains on every {role} row, so that figure is a training score"
            continue
        if places:
            yield (
                f"{places[0].file}: the {role} score leaves out {len(places):,} of {len(records):,} rows, which the "
                f"run trains on: {rows_listing(places)}"
            )
        yield overlap_warning(corpus.train, corpus.counted(role, records))


def _ids_repeat(records: list[Record]) -> bool:
    """Files without ids each count their rows from 0."""
    return len({record.id for record in records}) < len(records)
