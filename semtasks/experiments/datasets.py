"""The plan's data sets, each as one plain file: joined, merged, and cut to the profile's size."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from semtasks.data.fetching import data_fetch
from semtasks.data.options import PathName, ReadOptions, check_choice
from semtasks.data.records import ASPECTS, Question, Record, Scale
from semtasks.data.records.gold import fingerprint, read_gold
from semtasks.data.records.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.data.writing import write_rows
from semtasks.encoders.processes import joined
from semtasks.errors import InputError, SemtasksError
from semtasks.evaluation.predictions import PredictionsFile
from semtasks.experiments.jobs import digest
from semtasks.experiments.plan import Part, Plan, Profile, Translation


@dataclass(frozen=True)
class Dataset:
    path: Path
    """Its name holds a hash of its content."""
    statement: str


class Datasets:
    def __init__(
        self,
        plan: Plan,
        profile: Profile,
        supplied: Mapping[str, PathName],
        official: Path,
        out: Path,
        device: str = "auto",
    ) -> None:
        for name, path in supplied.items():
            check_choice("`data`", name, tuple(plan.data))
            DataFile(path).expect("sim" if name.startswith("news") else "mc", name)
        self._plan, self._profile, self._supplied = plan, profile, supplied
        self._official, self._out, self._device = official, out, device
        self.used: dict[str, Dataset] = {}
        self._fetch_failures: dict[str, SemtasksError] = {}

    def file(self, name: str, part: Part | None = None) -> Path:
        called = f"{name}, {'for' if part.rest else 'after'} the warm start" if part else name
        if called not in self.used:
            self.used[called] = self._prepare(name, part)
        return self.used[called].path

    def backtranslated(self, name: str, part: Part | None = None, *, pretend: bool = False) -> Path:
        """With `pretend`, the originals stand in for translations that are not yet made."""
        source, chosen = self.file(name, part), self._profile.translation
        if chosen.official_data_only and name in self._supplied:
            chosen = Translation(via=chosen.via)
        path = source.with_name(f"{source.stem}-{chosen.via}-{digest(chosen.backend, chosen.model)}.jsonl")
        if not path.is_file():
            if pretend:
                return source
            self._translate(source, path, chosen)
            _wait_for_writer()
        translator = "a word shuffler, not a translator" if self._profile.stand_ins else chosen.model or chosen.backend
        how = f"{sum(1 for _ in DataFile(path)):,} more rows, through {chosen.via} by {translator}"
        self.used[f"{name}, back-translated"] = Dataset(path, how)
        return path

    def _translate(self, source: Path, out: Path, chosen: Translation) -> None:
        from semtasks.augment.backtranslate_file import augment_backtranslate, backtranslate
        from semtasks.experiments.stand_ins import WordShuffler

        if self._profile.stand_ins:
            backtranslate(DataFile(source), out, [chosen.via], None, WordShuffler(), self._out.parent)
        else:
            augment_backtranslate(source, out=out, device=self._device, **chosen.model_dump())

    def _prepare(self, name: str, part: Part | None) -> Dataset:
        records, origin = self._read(name)
        available = len(records)
        most = self._profile.rows.get(name, self._profile.rows.get(name.split("-")[1], available))
        records = _drawn(records, Part(most))
        if part and not (records := _drawn(records, part)):
            raise InputError(f"the warm start needs more than {part.drawn:,} rows of {name}, its `rows_after`")
        path = self._out / f"{name}-{fingerprint(records)[:12]}.jsonl"
        write_rows(path, (), map(_row, records))
        _wait_for_writer()
        size = f"all {available:,}" if len(records) == available else f"a seeded {len(records):,} of {available:,}"
        return Dataset(path, f"{origin}: {size} rows")

    def _read(self, name: str) -> tuple[list[Record], str]:
        training, spec = name.endswith("train"), self._plan.data[name]
        # The official training pairs repeat 46 ids.
        options = ReadOptions(duplicates="mean" if name.startswith("news") else "error")
        if name in self._supplied:
            path = Path(self._supplied[name])
            origin = f"{path.name}, supplied in place of the official {Path(spec.file).name}"
        elif self._profile.stand_ins:
            kind, suffix = ("pairs", "csv") if name.startswith("news") else ("questions", "jsonl")
            path = SAMPLES / f"{kind}_{'train' if training else 'dev'}.{suffix}"
            origin = f"the model-written, model-labelled sample {path.name}"
        else:
            path, origin = self._fetched(spec.file), f"the official {Path(spec.file).name}"
            if spec.texts:
                options = ReadOptions(texts=self._fetched(spec.texts), duplicates="first")
            if spec.labels:
                questions = list(DataFile(path))
                labels = PredictionsFile(self._fetched(spec.labels), options, "mc").match(questions, "0-based")
                labelled: list[Record] = [
                    replace(r, label=int(p.value)) for r, p in zip(questions, labels, strict=True)
                ]
                return labelled, f"{origin}, with unconfirmed labels"
        return read_gold(DataFile(path, options), Scale(), training=training).records, origin

    def _fetched(self, file: str) -> Path:
        path, collection = self._official / file, file.split("/")[0]
        if not path.is_file() and collection not in self._fetch_failures:
            try:
                data_fetch(collection, out=self._official)
            except SemtasksError as error:
                self._fetch_failures[collection] = error
        if not path.is_file():
            raise self._fetch_failures[collection]
        return path


def _drawn(records: list[Record], part: Part) -> list[Record]:
    chosen = set(random.Random(0).sample(range(len(records)), min(part.drawn, len(records))))
    return [record for at, record in enumerate(records) if (at in chosen) != part.rest]


def _wait_for_writer() -> None:
    with joined() as processes:
        processes.wait()


def _row(record: Record) -> dict[str, object]:
    if isinstance(record, Question):
        options = {f"option_{at}": option for at, option in enumerate(record.options)}  # so labels count from 0
        return {name: getattr(record, name) for name in ("id", "article", "question", "label")} | options
    row: dict[str, object] = {"pair_id": record.id, "Overall": record.label}
    for side, article in (("1", record.first), ("2", record.second)):
        row |= {f"lang{side}": article.language, f"title{side}": article.title, f"text{side}": article.text}
    return row | dict(zip(ASPECTS, record.aspects, strict=True))
