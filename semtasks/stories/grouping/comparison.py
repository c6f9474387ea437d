"""Some articles side by side, so that any pair of them can be scored in the light of the rest."""

from collections.abc import Iterator

import numpy as np

from semtasks.stories.grouping import candidates, centres
from semtasks.stories.grouping.context import Neighbours, Rivals
from semtasks.stories.grouping.features import Features
from semtasks.stories.grouping.groups import LARGE, Groups
from semtasks.stories.grouping.pairs import PairFeatures
from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.scorer import Network, logistic
from semtasks.stories.grouping.space import Space

_PAIRS_AT_ONCE = 2048
_SURE = 8
"""Log-odds count up to this, so that one pair can't outweigh the others of two groups."""


def _in_parts(pairs: np.ndarray) -> list[np.ndarray]:
    return np.array_split(pairs, pairs.shape[1] // _PAIRS_AT_ONCE + 1, axis=1)


class Comparison:
    """It has the features that the linking network reads. Pairs are [2, pairs] of places among the profiles."""

    def __init__(self, profiles: Profiles, space: Space, asking: int | None = None) -> None:
        """With `asking`, only so many of the first articles look for their nearest."""
        self.likely_pairs = candidates.likely_pairs(profiles, space, asking)
        self._own = PairFeatures(profiles, space)
        self.vectors = self._own.plain
        self._of_likely_pairs = [self._own.of(part) for part in _in_parts(self.likely_pairs)]
        self._rivals = Rivals(len(profiles), self.likely_pairs, self._of_likely_pairs)

    def features(self, pairs: np.ndarray) -> Features:
        own = self._own.of(pairs)
        return own | self._rivals.of(pairs, own)

    def links(self, linking: Network) -> np.ndarray:
        """The chance of each likely pair."""
        return np.concatenate([linking.chances(features) for features in self._likely_features()])

    def _likely_features(self) -> Iterator[Features]:
        for pairs, own in zip(_in_parts(self.likely_pairs), self._of_likely_pairs, strict=True):
            yield own | self._rivals.of(pairs, own)


class LinkedComparison:
    """It has all that the deciding network reads, which judges two groups. An article alone is a group of one."""

    def __init__(self, comparison: Comparison, linking: Network) -> None:
        self.likely_pairs, self.vectors = comparison.likely_pairs, comparison.vectors
        self.links = comparison.links(linking)
        self._comparison, self._linking = comparison, linking
        self._neighbours = Neighbours(self.vectors, self.likely_pairs, self.links)

    def features(self, groups: Groups, pairs: np.ndarray) -> Features:
        """Of [2, pairs] of groups: the means over some pairs of their articles, their sizes and their centres."""
        sample = groups.sample(pairs)
        found = {name: sample.means(values) for name, values in self._of_articles(sample.pairs).items()}
        smaller, larger = np.log(np.sort(groups.sizes[pairs], 0).clip(max=LARGE), dtype=np.float32)
        found |= {"smaller_group": smaller, "larger_group": larger}
        return found | centres.compare(self.vectors, groups, pairs)

    def chances(self, deciding: Network, groups: Groups, pairs: np.ndarray) -> np.ndarray:
        return np.concatenate([deciding.chances(self.features(groups, part)) for part in _in_parts(pairs)])

    def _of_articles(self, pairs: np.ndarray) -> Features:
        own = self._comparison.features(pairs)
        odds = self._linking.log_odds(self._linking.inputs(own)).clip(-_SURE, _SURE)
        return own | self._neighbours.of(pairs) | {"link": logistic(odds), "link_odds": odds}
