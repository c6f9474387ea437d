"""Fitting a whole scorer: its whitening, then the network that links articles, then the one that decides."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semtasks import console
from semtasks.stories.grouping.features import DECIDING, LINKING
from semtasks.stories.grouping.scorer import Network, Scorer
from semtasks.stories.grouping.space import Whitening
from semtasks.stories.training import examples, networks
from semtasks.stories.training.examples import Drawn
from semtasks.stories.training.networks import Schedule
from semtasks.stories.training.shapes import Feed, Generator
from semtasks.stories.training.tables import Table
from semtasks.stories.training.whitening import fit_whitening

_FROM_SCRATCH = Schedule(steps=8_000, rate=6e-3)
_GOING_ON = Schedule(steps=400, rate=1e-3)
"""Short and gentle, so that a few hundred articles move the scorer without undoing it."""
_SAME_STORY, _ACROSS_LANGUAGES = 1.3, 1.4
"""How much more a pair of one story weighs, and how much more again in two languages. B-cubed asks for the first, and
without the second most stories would stay in one language."""


class TrainingFile(NamedTuple):
    name: str
    feeds: Sequence[Feed]


def fit_from_scratch(files: Sequence[TrainingFile], origin: np.ndarray, tokens: int, generator: Generator) -> Scorer:
    @functools.cache
    def whitening_without(name: str) -> Whitening:
        """One that has seen a file's stories would make its cosines look better than they are."""
        others = [file for file in files if file.name != name] or files
        return fit_whitening([file.feeds for file in others], origin)

    drawn = _draw(files, (whitening_without(file.name) for file in files), origin, generator)
    table = _linking_table(drawn, generator)
    linking = _fit(networks.unfitted(LINKING, table, generator), table, _FROM_SCRATCH, generator)
    table = _deciding_table(drawn, linking, generator)
    deciding = _fit(networks.unfitted(DECIDING, table, generator), table, _FROM_SCRATCH, generator)
    return Scorer(tokens, fit_whitening([file.feeds for file in files], origin), linking, deciding)


def go_on(start: Scorer, files: Sequence[TrainingFile], origin: np.ndarray, generator: Generator) -> Scorer:
    drawn = _draw(files, [start.whitening] * len(files), origin, generator)
    linking = _fit(start.linking, _linking_table(drawn, generator), _GOING_ON, generator)
    deciding = _fit(start.deciding, _deciding_table(drawn, linking, generator), _GOING_ON, generator)
    return replace(start, linking=linking, deciding=deciding)


def _draw(
    files: Sequence[TrainingFile], whitenings: Iterable[Whitening], origin: np.ndarray, generator: Generator
) -> list[Drawn]:
    drawn: list[Drawn] = []
    with console.Meter("Drawing pairs", len(files), "files") as meter:
        for file, whitening in zip(files, whitenings, strict=True):
            drawn += examples.of_file(file.feeds, whitening, origin, generator)
            meter.advance()
    return drawn


def _linking_table(drawn: Sequence[Drawn], generator: Generator) -> Table:
    return Table.joined(examples.of_articles(collection, generator) for collection in drawn)


def _deciding_table(drawn: Sequence[Drawn], linking: Network, generator: Generator) -> Table:
    tables = []
    with console.Meter("Drawing groups", len(drawn), "collections") as meter:
        for collection in drawn:
            tables.append(examples.of_groups(collection, linking, generator))
            meter.advance()
    table = Table.joined(tables)
    across_languages = 1 - table.features["same_language"]
    return table.favouring_same(_SAME_STORY * _ACROSS_LANGUAGES**across_languages)


def _fit(start: Network, table: Table, schedule: Schedule, generator: Generator) -> Network:
    with console.Meter("Fitting", schedule.steps, "steps") as meter:
        return networks.fit(start, table, schedule, generator, meter.advance)
