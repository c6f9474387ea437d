"""A collection that lives in memory, for scoring a scorer without an index."""

from collections.abc import Iterator

import numpy as np

from semtasks.stories.grouping.placing import Grouper, Limits
from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.ranking import ranks
from semtasks.stories.grouping.scorer import Scorer
from semtasks.stories.grouping.statistics import Statistics


class InMemory:
    """A `Stored` whose positions count its articles from 0."""

    def __init__(self, scorer: Scorer, statistics: Statistics) -> None:
        self.grouper = Grouper(scorer, statistics, self)
        self.labels = np.zeros(0, int)
        self._profiles = Profiles.of([])
        self._sketches = b""

    def add(self, profiles: Profiles, limits: Limits | None = None) -> np.ndarray:
        """The story of every article so far."""
        new, no_stories = len(self.labels) + np.arange(len(profiles)), np.zeros(len(profiles), int)
        self.grouper.statistics.count(profiles)
        positions, labels = self.grouper.place(new, profiles, no_stories, limits or Limits())
        before = np.append(self.labels, self.labels.max(initial=0) + 1 + np.arange(len(profiles)))
        oldest = np.full(len(positions), before.max(initial=0))
        np.minimum.at(oldest, labels, before[positions])
        renamed = np.arange(before.max(initial=0) + 1)
        renamed[before[positions]] = oldest[labels]
        self.labels = renamed[before]
        self._profiles += profiles
        self._sketches += b"".join(self.grouper.sketches(profiles))
        return self.labels

    def sketches(self) -> Iterator[tuple[np.ndarray, bytes]]:
        yield np.arange(len(self.labels)), self._sketches

    def profiles(self, positions: np.ndarray) -> Profiles:
        return self._profiles.take(positions)

    def stories(self, positions: np.ndarray) -> np.ndarray:
        return self.labels[positions]

    def members(self, stories: np.ndarray, most: int) -> np.ndarray:
        positions = np.flatnonzero(np.isin(self.labels, stories))
        shuffled = np.random.default_rng(0).random(len(self.labels))[positions]
        return positions[ranks(self.labels[positions], shuffled) < most]
