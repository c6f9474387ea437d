"""The numbers by which a pair of articles is judged."""

import numpy as np
from scipy import sparse

from semtasks.stories import words
from semtasks.stories.neighbours import Best
from semtasks.stories.profiles import BUCKETS, DAYS, NEAR, Census, Profiles, unit

KINDS = ("all", "anywhere", "opening", "title", "names", "first names", "numbers", "common")
"""The ways of weighing words. 'anywhere' goes by their rarity in the language alone, and 'common' shows a template."""
KEYS = 32
_STOP_WORDS = 27
_WORDS_OF_AN_ARTICLE = 200
_PRIOR_ARTICLES = 100
"""A word's share of the articles is shrunk as if so many more held it as often as its language does."""
_STEP = 10
"""Weights are kept as bytes, in tenths."""
_AT_ONCE = 4096
_PERIODS = np.array([11, 17, 29, 47, 83, 149, 263, 467])
_TIMELY = (0.2 / len(_PERIODS)) ** 0.5
_RANKS = [0, 2, NEAR - 1]


def weights(terms: np.ndarray, census: Census) -> np.ndarray:
    """[terms, KINDS]. Two holders of a word are not counted, as they may be the very pair."""
    rarity, is_number = terms["rarity"], words.are_numbers(terms)
    usual = (_WORDS_OF_AN_ARTICLE * 10 ** (-np.arange(256, dtype=np.float32) / 10)).clip(max=0.9)[rarity]
    others = (census.holders[terms["id"] % BUCKETS] - 2).clip(min=0).astype(np.float32) * (trust := census.trust)
    idf = -np.log((others + _PRIOR_ARTICLES * usual) / (census.articles * trust + _PRIOR_ARTICLES) + 1e-4).clip(max=0)
    often = 1 + np.log(terms["count"].clip(max=6), dtype=np.float32)
    early = np.where(terms["titled"], np.float32(1), 30 / (30 + terms["at"].astype(np.float32)))
    names = idf * ((rarity >= words.NAME) & ~is_number)
    kinds = [idf * often, -np.log(usual) * often, idf * early, idf * terms["titled"], names, names * early]
    kinds += [idf * is_number, (rarity < words.NAME) & ~is_number]
    return (np.stack(kinds, 1, dtype=np.float32) * _STEP + 0.5).clip(max=255).astype(np.uint8)


class Evidence:
    """For any pairs among some articles."""

    def __init__(self, profiles: Profiles, census: Census) -> None:
        self.days, self.near, self._sizes = profiles.days, profiles.near, np.diff(profiles.starts)
        """Only these are kept of the profiles, whose vectors and terms take much memory."""
        self._up_to = np.append(0, census.days.cumsum())
        names, self._languages = np.unique(profiles.languages, return_inverse=True)
        centres = np.array([census.centre(name) for name in names.tolist()]).reshape(len(names), -1)
        self._shifts = centres - census.origin
        self.timed = np.empty((len(profiles), profiles.vectors.shape[1] + 2 * len(_PERIODS)), np.float32)
        """`centred`, and then a few numbers that bring articles of nearly the same day a little closer."""
        angles = 2 * np.pi * profiles.days[:, None] / _PERIODS
        self.timed[:, -2 * len(_PERIODS) :] = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)])) * _TIMELY
        self.centred = self.timed[:, : -2 * len(_PERIODS)]
        """Unit vectors, as seen from the mean of their language in the collection."""
        self.keys = np.zeros((len(profiles), KEYS), np.uint32)
        """Each article's most telling words, filled up with 0."""
        self._lengths = np.empty((len(profiles), 2), np.float32)
        self._squares = np.empty((len(profiles), len(KINDS)), np.float32)
        self._along = np.empty((len(profiles), len(names)), np.float32)
        total = np.count_nonzero(profiles.terms["rarity"] >= _STOP_WORDS)
        ids, places, ends = np.empty(total, np.int32), np.empty(total, np.uint16), np.zeros(len(profiles) + 1, np.int32)
        self._weights = np.empty((total, len(KINDS)), np.uint8)
        for part, terms, owners in profiles.in_parts():
            centred = profiles.vectors[part] - centres[self._languages[part]]
            plain = profiles.vectors[part] - census.origin
            self.centred[part], self._along[part] = unit(centred), centred @ self._shifts.T
            self._lengths[part] = np.linalg.norm([centred, plain], axis=2).T + 1e-6
            telling = terms["rarity"] >= _STOP_WORDS
            terms, owners = terms[telling], owners[telling]
            found, count = weights(terms, census), np.bincount(owners, minlength=len(centred))
            starts = np.concatenate([[0], count.cumsum()])
            self._squares[part] = _sums(np.square(found, dtype=np.float32), starts)
            order = np.argsort(owners * 1024 - found[:, 0] - 2 * found[:, 2].astype(int), kind="stable")
            rank = np.arange(len(order)) - starts[owners]
            self.keys[part][owners[rank < KEYS], rank[rank < KEYS]] = terms["id"][order[rank < KEYS]]
            ends[part.start + 1 : part.stop + 1] = ends[part.start] + starts[1:]
            own = slice(ends[part.start], ends[part.stop])
            ids[own], places[own], self._weights[own] = terms["id"], rank, found
        self._places = sparse.csr_array((places, ids, ends), shape=(len(profiles), 2**30))
        """For each article and word, the word's place among the article's rows of `_weights`."""

    def __len__(self) -> int:
        return len(self.days)

    def _of_words(self, pairs: np.ndarray) -> np.ndarray:
        first, second = self._places[pairs[0]], self._places[pairs[1]]
        # scipy multiplies the entries that both rows have, and such a product, as it overflows, holds both places.
        first.data, second.data = first.data.astype(np.uint64) << 48 | 1, second.data.astype(np.uint64) << 32 | 1
        both = first.multiply(second)
        places = both.data.view(np.uint16).reshape(-1, 4)[:, :1:-1].T
        entries = self._places.indptr[pairs].repeat(np.diff(both.indptr), 1) + places
        left, right = self._weights.take(entries, 0).astype(np.float32)
        shared, *covered = (_sums(product, both.indptr) for product in (left * right, left**2, right**2))
        squares = self._squares[pairs] + 1
        shares = np.array(covered) / squares
        sizes = np.log1p(np.array([shared, squares.min(0)]) / _STEP**2)
        return np.concatenate([shared / np.sqrt(squares.prod(0)), shares.min(0), shares.max(0), *sizes], 1)

    def _of_pairs(self, pairs: np.ndarray) -> np.ndarray:
        """The centred cosine, the days between, the words' cosine, and more."""
        (first, second), (one, other) = pairs, self._languages[pairs]
        centred = np.einsum("ij,ij->i", self.centred[first], self.centred[second])
        lengths = self._lengths[pairs].prod(0)
        shifted = self._along[first, other] + self._along[second, one] + (self._shifts @ self._shifts.T)[one, other]
        days = np.nan_to_num(np.log1p(abs(self.days[first] - self.days[second])), nan=-1)
        sizes = np.log1p(np.sort(self._sizes[pairs], 0))
        plain = (centred * lengths[:, 0] + shifted) / lengths[:, 1]
        columns = [centred, days, self._of_words(pairs), plain, days < 0, one == other, *sizes, *self._crowd(pairs)]
        return np.column_stack(columns).astype(np.float16)

    def _crowd(self, pairs: np.ndarray) -> list[np.ndarray]:
        """The share and number of articles as close in time as the pair. In one day's crawl, a day says little."""
        days = self.days[pairs]
        first, last = np.sort(np.nan_to_num(days).astype(int) % DAYS, 0)
        count = self._up_to[(last + 2).clip(max=DAYS)] - self._up_to[(first - 1).clip(min=0)]
        share = np.log((count + 10) / (self._up_to[-1] + 10))
        return [np.where(np.isnan(days).any(0), 0, value) for value in (share, np.log1p(count).clip(max=6))]

    def of_pairs(self, pairs: np.ndarray) -> np.ndarray:
        return np.concatenate([self._of_pairs(part) for part in in_parts(pairs)])

    def meet(self, pairs: np.ndarray, found: np.ndarray) -> None:
        """Let pairs that have not met before, with what `of_pairs` found, count among each other's nearest."""
        near, rows = self.near, np.arange(len(self))[:, None]
        days = np.tile(found[:, 1], 2)
        for way, similar in enumerate(_ways(found).T):
            best = Best(len(near), NEAR)
            best.scores[:], best.columns[:] = near[:, way, :, 0], np.arange(-NEAR, 0)
            best.offer(pairs.ravel(), np.arange(pairs.size), np.tile(similar, 2))
            known = near[rows, way, best.columns.clip(-NEAR, -1), 1]
            between = np.where(best.columns < 0, known, np.append(days, 0)[best.columns.clip(min=0)])
            near[:, way] = np.stack([best.scores, between], 2)

    def in_context(self, pairs: np.ndarray, found: np.ndarray) -> np.ndarray:
        """What `of_pairs` found, beside how close both articles are to their own nearest neighbours."""
        near = self.near[pairs].astype(np.float32)
        similar = near[..., _RANKS, 0]
        own = _ways(found)[..., None]
        similar[..., :1] = np.maximum(similar[..., :1], own)
        relative = own / np.sqrt((similar + 0.05).prod(0))
        around = np.concatenate([similar, near[..., :4, 1].mean(3, keepdims=True)], 3)
        parts = found, np.log1p(relative.clip(min=0)), np.minimum(*around), np.maximum(*around)
        return np.concatenate([part.reshape(len(found), np.prod(part.shape[1:])) for part in parts], 1, dtype="f4")


def _ways(found: np.ndarray) -> np.ndarray:
    """[pairs, WAYS]."""
    vector, days, word = found[:, :3].astype(np.float32).T
    timely = np.where(days < 0, 0.7, 0.4 + 0.6 * np.exp(-np.expm1(days) / 5))
    return np.stack([vector, word, (vector / 2 + word) * timely], 1)


def in_parts(pairs: np.ndarray) -> list[np.ndarray]:
    return np.array_split(pairs, pairs.shape[1] // _AT_ONCE + 1, axis=1)


def _sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of the rows from each start to the next."""
    ones, columns = np.ones(len(values), np.float32), np.arange(len(values), dtype=starts.dtype)
    return sparse.csr_array((ones, columns, starts), shape=(len(starts) - 1, len(values))) @ values
