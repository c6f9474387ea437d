"""`train-stories`. Bad input is refused before any model loads."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from semtasks import console
from semtasks.data.options import PathName, ReadOptions
from semtasks.errors import InputError
from semtasks.evaluation.bcubed import bcubed
from semtasks.host import undisturbed
from semtasks.model.members import BATCH_SIZE
from semtasks.model.model import Model
from semtasks.run.stories import DevScore, StoryFolder, StoryRecord
from semtasks.stories.grouping.memory import InMemory
from semtasks.stories.grouping.scorer import Scorer
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.keeping.embedding import Computing
from semtasks.stories.models import story_model
from semtasks.stories.training.card import story_card
from semtasks.stories.training.labelled import Labelled, Profiler, check_enough


@dataclass(frozen=True)
class StoryRun:
    """A finished run, with its B-cubed F1 on the held-out stories and the ready model's on the same."""

    path: Path
    score: float
    ci95: tuple[float, float] | None
    ready_score: float


def train_stories(
    train: PathName | Sequence[PathName],
    *,
    out: PathName,
    dev: PathName | None = None,
    model: PathName | Model | None = None,
    from_scratch: bool = False,
    seed: int = 42,
    overwrite: bool = False,
    read: ReadOptions | None = None,
    precision: str = "auto",
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
) -> StoryRun:
    """Fit the scorer that groups articles to files with a `story` column, and write a run that `model` then takes.

    It goes on from the scorer of `model`, or from the ready one where `model` is only an encoder. Without `dev`, the
    latest fifth of each feed's stories is held out. Each file counts alike, so one that is given twice counts double.
    """
    if seed < 0:
        raise InputError("`seed` must be 0 or more")
    folder, start, ready = StoryFolder(out), story_model(model), story_model(None)
    folder.check_usable(overwrite=overwrite)
    training, held_out = _read([train] if isinstance(train, str | PathLike) else train, dev, read or ReadOptions())
    computing = Computing(device, precision, batch_size)
    with undisturbed():
        encoder, ready_encoder = (computing.open(chosen.encoder, chosen.revision) for chosen in (start, ready))
        profiler = Profiler(encoder, start.scorer.tokens)
        scorer = _fit(training, profiler, start.scorer, from_scratch, seed)
        is_ready_encoder = encoder.identity == ready.revision
        ready_profiler = profiler if is_ready_encoder else Profiler(ready_encoder, ready.scorer.tokens)
        own = _score("this run", scorer, held_out, profiler)
        readys = _score(ready.name, ready.scorer, held_out, ready_profiler)

    stored = scorer.to_bytes()
    record = StoryRecord(
        encoder=encoder.name,
        revision=encoder.identity,
        started_from=None if from_scratch else (start if start.has_own_scorer else ready).name,
        seed=seed,
        train=[file.used for file in training],
        dev=[file.used for file in held_out],
        scores=[own, readys, _score_alone(held_out)],
        scorer_sha256=hashlib.sha256(stored).hexdigest(),
    )
    folder.write(record, stored, story_card(record))
    return StoryRun(folder.path, own.f1, own.ci95, readys.f1)


def _read(
    train: Sequence[PathName], dev: PathName | None, options: ReadOptions
) -> tuple[list[Labelled], list[Labelled]]:
    """The files to fit on, and those to score on. No story of the first has an article of the second."""
    if not train:
        raise InputError("give `train`: a file of articles with a story column")
    files = {str(path): Labelled.read(path, options) for path in dict.fromkeys(train)}
    held_out = [Labelled.read(dev, options)] if dev else [file.latest_stories() for file in files.values()]
    texts = set().union(*(file.texts for file in held_out))
    kept = {name: file.without_stories_of(texts) for name, file in files.items()}
    if dev and (left_out := sum(files[name].used.stories - kept[name].used.stories for name in files)):
        console.warn(f"left out {left_out:,} training story(s) that have an article of {dev}")
    training = [kept[str(path)] for path in train if kept[str(path)].feeds]
    check_enough(training, held_out)
    return training, [file for file in held_out if file.feeds]


def _fit(training: Sequence[Labelled], profiler: Profiler, start: Scorer, from_scratch: bool, seed: int) -> Scorer:
    from semtasks.stories.training import fitting

    distinct = {file.name: file for file in training}
    feeds = {name: [feed.originals for feed in profiler.of(file)] for name, file in distinct.items()}
    files = [fitting.TrainingFile(file.name, feeds[file.name]) for file in training]
    generator = np.random.default_rng(seed)
    if from_scratch:
        return fitting.fit_from_scratch(files, profiler.origin, start.tokens, generator)
    return fitting.go_on(start, files, profiler.origin, generator)


def _score(name: str, scorer: Scorer, held_out: Sequence[Labelled], profiler: Profiler) -> DevScore:
    """Each feed is grouped by itself."""
    found: list[Hashable] = []
    for number, feed in enumerate(feed for file in held_out for feed in profiler.of(file)):
        stories = InMemory(scorer, Statistics(profiler.origin)).add(feed.originals.profiles)
        found += [(number, story) for story in stories[feed.original_of].tolist()]
    return _dev_score(name, _gold(held_out), found)


def _score_alone(held_out: Sequence[Labelled]) -> DevScore:
    gold = _gold(held_out)
    return _dev_score("every article alone", gold, range(len(gold)))


def _gold(held_out: Sequence[Labelled]) -> list[Hashable]:
    feeds = [feed for file in held_out for feed in file.feeds]
    return [(number, entry.story) for number, feed in enumerate(feeds) for entry in feed]


def _dev_score(name: str, gold: Sequence[Hashable], found: Sequence[Hashable]) -> DevScore:
    score = bcubed(gold, found)
    return DevScore(model=name, f1=score.score, ci95=score.ci95, precision=score.precision, recall=score.recall)
