"""The named numbers by which a pair of articles is judged."""

import numpy as np
from scipy import sparse

from semtasks.stories.grouping import sketches
from semtasks.stories.grouping.overlap import Letters, Words
from semtasks.stories.grouping.profiles import Profiles
from semtasks.stories.grouping.ranking import distinct, ranks
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.grouping.vectors import Directions, centred, unit

Features = dict[str, np.ndarray]
"""Each name's values for some pairs."""
NEIGHBOURS = 12
_PAIRS_AT_ONCE = 2048
_FULL_SKETCHES = 10_000
NEGLIGIBLE = 0.05


def in_parts(pairs: np.ndarray) -> list[np.ndarray]:
    return np.array_split(pairs, pairs.shape[1] // _PAIRS_AT_ONCE + 1, axis=1)


def likely_pairs(profiles: Profiles, statistics: Statistics, asking: int) -> np.ndarray:
    """[2, pairs]: each of the first `asking` articles with its nearest."""
    width = profiles.vectors.shape[1] if len(profiles) <= _FULL_SKETCHES else sketches.WIDTH
    sketched = sketches.of(profiles, statistics, width)
    everyone = [(np.arange(len(profiles)), sketched)]
    return distinct(sketches.nearest(sketched[:asking], everyone, statistics, NEIGHBOURS + 1).pairs())


class PairFeatures:
    def __init__(self, profiles: Profiles, statistics: Statistics) -> None:
        self.times = profiles.times
        self.centred = Directions(centred(part, statistics) for part in profiles.parts())
        self._plain = Directions(part.vectors - statistics.origin for part in profiles.parts())
        self._words, self._letters = Words(profiles, statistics), Letters(profiles, statistics)
        self._languages = np.unique(profiles.languages, return_inverse=True)[1]
        self._lengths = np.log1p([len(terms) for terms in profiles.terms])
        self._likeness, self._articles = statistics.likeness, statistics.articles
        self._days = np.array(sorted(statistics.days))
        self._articles_before = np.cumsum([0, *(statistics.days[day] for day in self._days.tolist())])

    def of(self, pairs: np.ndarray) -> Features:
        overlaps = self._words.overlaps(pairs)
        days = abs(np.subtract(*self.times[pairs]))
        found = {
            "cosine": self._plain.cosines(pairs),
            "centred_cosine": self.centred.cosines(pairs),
            "letters": np.sqrt(self._letters.cosines(pairs, 0)),
            "sounds": np.sqrt(self._letters.cosines(pairs, 1)),
            "days_apart": np.nan_to_num(np.log1p(days), nan=0.7),
            "undated": np.isnan(days),
            "same_language": np.equal(*self._languages[pairs]),
            "shorter_length": self._lengths[pairs].min(0),
            "longer_length": self._lengths[pairs].max(0),
            "collection_likeness": np.full(len(days), self._likeness),
            "collection_size": np.full(len(days), np.log(np.clip(self._articles, 1, 300))),
        }
        for kind, overlap in overlaps.items():
            found[f"{kind}_cosine"] = np.sqrt(overlap.cosine)
            found[f"{kind}_shared"] = np.log1p(overlap.shared)
            found[f"{kind}_mostcov"] = overlap.coverage.max(0)
            found[f"{kind}_leastcov"] = overlap.coverage.min(0)
            found[f"{kind}_unmatched"] = np.log1p(overlap.unmatched.min(0))
        found["template"] = overlaps["wording"].cosine ** 2
        found["swapped_title"] = found["template"] * found["title_unmatched"]
        found["swapped_names"] = found["template"] * found["first_names_unmatched"]
        found["swapped_numbers"] = found["template"] * found["numbers_unmatched"]
        first, last = np.sort(np.floor(np.nan_to_num(self.times[pairs])), 0)
        between = self._articles_before[np.searchsorted(self._days, last + 2)]
        between = between - self._articles_before[np.searchsorted(self._days, first - 1)]
        found["crowd_share"] = np.where(np.isnan(days), 0, np.log((between + 10) / (self._articles_before[-1] + 10)))
        found["crowd_count"] = np.where(np.isnan(days), 0, np.log1p(between).clip(max=6))
        return {name: values.astype(np.float32) for name, values in found.items()}


def _likenesses(own: Features) -> Features:
    vector, word = own["centred_cosine"], own["words_cosine"] ** 2
    timely = np.where(own["undated"], 0.7, 0.4 + 0.6 * np.exp(-np.expm1(own["days_apart"]) / 5))
    return {"vector": vector, "word": word, "both": (vector / 2 + word) * timely}


class Rivals:
    """How close each article is to its nearest neighbours."""

    def __init__(self, articles: int, pairs: np.ndarray, own: list[Features]) -> None:
        owners, self._nearest = pairs.ravel(), {}
        parts = [_likenesses(part) for part in own]
        for way in parts[0]:
            values = np.tile(np.concatenate([part[way] for part in parts]), 2)
            rank = ranks(owners, values)
            kept = rank < 8
            self._nearest[way] = np.zeros((articles, 8), np.float32)
            self._nearest[way][owners[kept], rank[kept]] = values[kept].clip(min=0)

    def of(self, pairs: np.ndarray, own: Features) -> Features:
        found = {}
        for way, value in _likenesses(own).items():
            nearest = self._nearest[way][pairs]
            nearest[..., 0] = np.maximum(nearest[..., 0], value)
            for rank in (0, 2, 7):
                rival = nearest[..., rank]
                found[f"{way}_rel{rank}"] = np.log1p(value.clip(min=0) / np.sqrt((rival + 0.05).prod(0)))
                found[f"{way}_low{rank}"] = rival.min(0)
                found[f"{way}_high{rank}"] = rival.max(0)
        return found


class Neighbourhoods:
    """The graph of likely pairs, weighted by their first chances."""

    def __init__(self, vectors: Directions, articles: int, pairs: np.ndarray, chances: np.ndarray) -> None:
        kept = chances > NEGLIGIBLE
        graph = sparse.csr_array((chances[kept], tuple(pairs[:, kept])), (articles, articles), np.float32)
        self._graph = graph + graph.T
        self._degrees, self._best = self._graph.sum(1), self._graph.max(1).toarray().ravel()
        with_itself = self._graph + sparse.eye_array(articles, dtype=np.float32)
        once = unit(with_itself @ vectors.unit())
        self._near = Directions([once])
        self._wide = Directions([with_itself @ unit(with_itself @ once)])

    def of(self, pairs: np.ndarray) -> Features:
        shared = self._graph[pairs[0]].multiply(self._graph[pairs[1]]).sum(1)
        fewer, more = np.sort(self._degrees[pairs], 0)
        return {
            "shared_neighbours": np.log1p(shared),
            "share_of_neighbours": shared / (fewer + 0.3),
            "fewer_neighbours": np.log1p(fewer),
            "more_neighbours": np.log1p(more),
            "weaker_best": self._best[pairs].min(0),
            "stronger_best": self._best[pairs].max(0),
            "near_cosine": self._near.cosines(pairs),
            "wide_cosine": self._wide.cosines(pairs),
        }
