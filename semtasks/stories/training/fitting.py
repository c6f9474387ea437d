"""Fitting a whole scorer: its whitening, then the network that links articles, then the one that decides."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semtasks import console
from semtasks.stories.grouping.comparison import LinkedComparison
from semtasks.stories.grouping.features import DECIDING, LINKING, Features
from semtasks.stories.grouping.scorer import Network, Scorer
from semtasks.stories.grouping.space import Whitening
from semtasks.stories.training import examples, networks
from semtasks.stories.training.examples import Examples
from semtasks.stories.training.networks import Schedule, Table
from semtasks.stories.training.shapes import Feed, Generator
from semtasks.stories.training.whitening import fit_whitening

_FROM_SCRATCH = Schedule(steps=12_000, rate=6e-3)
_GOING_ON = Schedule(steps=400, rate=1e-3)
"""Short and gentle, so that a few hundred articles move the scorer without undoing it."""
_SAME_STORY, _ACROSS_LANGUAGES = 1.15, 1.6
"""How much more a pair of one story weighs, and how much more again in two languages. B-cubed asks for the first, and
without the second most stories would stay in one language."""


class TrainingFile(NamedTuple):
    name: str
    feeds: Sequence[Feed]


def fit_from_scratch(files: Sequence[TrainingFile], origin: np.ndarray, tokens: int, generator: Generator) -> Scorer:
    def whitening_for(file: TrainingFile) -> Whitening:
        """From the other files. One that has seen a file's stories would make its cosines look better than they are."""
        others = [other for other in files if other.name != file.name] or files
        return fit_whitening([other.feeds for other in others], origin)

    drawn = _draw(files, map(whitening_for, files), origin, generator)
    table = _table(drawn, (some.comparison.features(some.pairs) for some in drawn))
    linking = _fit(networks.unfitted(LINKING, table, generator), table, _FROM_SCRATCH, generator)
    table = _deciding_table(drawn, linking)
    deciding = _fit(networks.unfitted(DECIDING, table, generator), table, _FROM_SCRATCH, generator)
    return Scorer(tokens, fit_whitening([file.feeds for file in files], origin), linking, deciding)


def go_on(start: Scorer, files: Sequence[TrainingFile], origin: np.ndarray, generator: Generator) -> Scorer:
    drawn = _draw(files, [start.whitening] * len(files), origin, generator)
    table = _table(drawn, (some.comparison.features(some.pairs) for some in drawn))
    linking = _fit(start.linking, table, _GOING_ON, generator)
    deciding = _fit(start.deciding, _deciding_table(drawn, linking), _GOING_ON, generator)
    return replace(start, linking=linking, deciding=deciding)


def _draw(
    files: Sequence[TrainingFile], whitenings: Iterable[Whitening], origin: np.ndarray, generator: Generator
) -> list[Examples]:
    drawn: list[Examples] = []
    with console.Meter("Drawing pairs", len(files), "files") as meter:
        for file, whitening in zip(files, whitenings, strict=True):
            drawn += examples.of_file(file.feeds, whitening, origin, generator)
            meter.advance()
    return drawn


def _table(drawn: Sequence[Examples], features: Iterable[Features]) -> Table:
    parts = list(features)
    return Table(
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
        np.concatenate([some.same for some in drawn]),
        np.concatenate([some.weights for some in drawn]),
    )


def _deciding_table(drawn: Sequence[Examples], linking: Network) -> Table:
    table = _table(drawn, (LinkedComparison(some.comparison, linking).features(some.pairs) for some in drawn))
    of_one_story = np.where(table.features["same_language"], _SAME_STORY, _SAME_STORY * _ACROSS_LANGUAGES)
    return replace(table, weights=table.weights * np.where(table.same, of_one_story, 1))


def _fit(start: Network, table: Table, schedule: Schedule, generator: Generator) -> Network:
    with console.Meter("Fitting", schedule.steps, "steps") as meter:
        return networks.fit(start, table, schedule, generator, meter.advance)
