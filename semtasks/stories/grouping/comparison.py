"""Some articles side by side, so that any pair of them can be scored in the light of the rest."""

import numpy as np

from semtasks.stories.grouping.features import Features, Neighbourhoods, PairFeatures, Rivals, in_parts, likely_pairs
from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.scorer import Network
from semtasks.stories.grouping.statistics import Statistics


class Comparison:
    def __init__(self, profiles: Profiles, statistics: Statistics, asking: int | None = None) -> None:
        """With `asking`, only so many of the first articles look for their neighbours."""
        self.articles = len(profiles)
        self.pairs = likely_pairs(profiles, statistics, len(profiles) if asking is None else asking)
        self.own = PairFeatures(profiles, statistics)
        self._known = [self.own.of(part) for part in in_parts(self.pairs)]
        self._rivals = Rivals(self.articles, self.pairs, self._known)
        self.neighbourhoods = None

    def link(self, linking: Network) -> np.ndarray:
        parts = zip(in_parts(self.pairs), self._known, strict=True)
        self.links = np.concatenate([linking.chances(own | self._rivals.of(part, own)) for part, own in parts])
        self.neighbourhoods = Neighbourhoods(self.own.centred, self.articles, self.pairs, self.links)
        return self.links

    def features(self, pairs: np.ndarray) -> Features:
        own = self.own.of(pairs)
        return own | self._rivals.of(pairs, own) | (self.neighbourhoods.of(pairs) if self.neighbourhoods else {})

    def chances(self, deciding: Network, pairs: np.ndarray) -> np.ndarray:
        return np.concatenate([deciding.chances(self.features(part)) for part in in_parts(pairs)])
