"""Labelled pairs, as a network is fitted on them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from semtasks.stories.grouping.features import Features
from semtasks.stories.training.shapes import Generator


@dataclass(frozen=True)
class Table:
    features: Features
    same: np.ndarray
    """How far each pair is of one story, from 0 to 1."""
    weights: np.ndarray

    @classmethod
    def joined(cls, tables: Iterable["Table"]) -> "Table":
        parts = list(tables)
        return cls(
            {name: np.concatenate([part.features[name] for part in parts]) for name in parts[0].features},
            np.concatenate([part.same for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def weighing(self, total: float) -> "Table":
        return replace(self, weights=self.weights * total / self.weights.sum())

    def thinned(self, most: int, generator: Generator) -> "Table":
        """About so many rows at most. A light row is less likely to stay, and then weighs for those that went."""
        chances = (most * self.weights / self.weights.sum()).clip(max=1)
        kept = generator.random(len(chances)) < chances
        features = {name: values[kept] for name, values in self.features.items()}
        return Table(features, self.same[kept], (self.weights / chances)[kept])

    def favouring_same(self, factors: np.ndarray) -> "Table":
        """A network that is fitted on it has its odds of one story multiplied by these."""
        scales = factors * self.same + (1 - self.same)
        return Table(self.features, factors * self.same / scales, self.weights * scales)

    def draw(self, shape: int | tuple[int, ...], generator: Generator) -> np.ndarray:
        """Rows, each as often as its weight says."""
        return generator.choice(len(self.same), shape, p=self.weights / self.weights.sum())
