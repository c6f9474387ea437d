"""The features of a pair of articles by itself."""

import numpy as np

from semtasks.stories.grouping.features import Features
from semtasks.stories.grouping.overlap import Words
from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.space import Space
from semtasks.stories.grouping.vectors import Directions

_LARGE_COLLECTION = 150
"""Collections from this size on are treated alike."""
_ONE_TOPIC = 0.4
"""So are those whose mean cosine is lower than this, which one language or one topic can give."""


class PairFeatures:
    def __init__(self, profiles: Profiles, space: Space) -> None:
        self.plain = Directions(map(space.plain, profiles.parts()), space.power)
        self._centred = Directions(map(space.centred, profiles.parts()), space.power)
        self._words = Words(profiles, space.statistics)
        self._times = profiles.times
        self._languages = np.unique(profiles.languages, return_inverse=True)[1]
        self._lengths = np.array([len(terms) for terms in profiles.terms])
        self._collection_cosine = max(space.mean_cosine, _ONE_TOPIC)
        self._collection_size = np.clip(space.statistics.articles, 1, _LARGE_COLLECTION)

    def of(self, pairs: np.ndarray) -> Features:
        """Of [2, pairs]. Counts are given as logarithms."""
        days = abs(self._times[pairs[0]] - self._times[pairs[1]])
        lengths = np.log1p(self._lengths[pairs])
        found = {
            "cosine": self.plain.cosines(pairs),
            "centred_cosine": self._centred.cosines(pairs),
            **self._of_words(pairs),
            "days_apart": np.log1p(np.nan_to_num(days, nan=1)),
            "hours_apart": np.log1p(24 * np.nan_to_num(days, nan=1)),
            "undated": np.isnan(days),
            "same_language": self._languages[pairs[0]] == self._languages[pairs[1]],
            "shorter_length": lengths.min(0),
            "longer_length": lengths.max(0),
            "collection_cosine": np.full(len(days), self._collection_cosine),
            "collection_size": np.full(len(days), np.log(self._collection_size)),
        }
        return {name: values.astype(np.float32) for name, values in found.items()}

    def _of_words(self, pairs: np.ndarray) -> Features:
        """Most cosines of words are small, and their square roots spread them out."""
        overlap = self._words.overlaps(pairs)
        wording = overlap["wording"].cosine

        def swapped(kind: str) -> np.ndarray:
            """High where the two read alike, but agree far less in such words, of which each has its own."""
            shortfall = (wording - overlap[kind].coverage.max(0)).clip(min=0)
            return wording * shortfall * np.log1p(overlap[kind].unmatched.min(0))

        return {
            "words": np.sqrt(overlap["words"].cosine),
            "words_anywhere": np.sqrt(overlap["words_anywhere"].cosine),
            "shared_words": np.log1p(overlap["words"].shared),
            "opening_words": np.sqrt(overlap["opening"].cosine),
            "title_words": np.sqrt(overlap["title"].cosine),
            "title_found": overlap["title"].coverage.max(0),
            "names": np.sqrt(overlap["names"].cosine),
            "numbers": np.sqrt(overlap["numbers"].cosine),
            "wording": np.sqrt(wording),
            "swapped_subject": swapped("subject"),
            "swapped_names": swapped("names"),
            "swapped_numbers": swapped("numbers"),
        }
