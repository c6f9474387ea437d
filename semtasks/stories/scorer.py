"""The chance that two articles tell one story, by two small fitted networks.

The first reads the pair's evidence. The second also reads the company that each article keeps by the first one's
chances, since two reports that say little alike may both be like a third. Grouping goes by the second.
"""

import functools
from collections.abc import Mapping

import numpy as np
from safetensors.numpy import load_file
from scipy import sparse
from scipy.special import expit

from semtasks.run import ready
from semtasks.stories.evidence import Evidence, in_parts
from semtasks.stories.profiles import make_unit

FILES = ready.STORIES / "pair.safetensors", ready.STORIES / "company.safetensors"
NEGLIGIBLE = 0.05
_NO_WORDS, _NO_COMPANY, _CLOSE = 0.03, 1.5, (0.25, 0.5)
_PRIOR_ARTICLES = 20
_SCALE = 30_000


def chances(evidence: Evidence, pairs: np.ndarray, found: np.ndarray | None = None) -> np.ndarray:
    """By the first network. `found` is `evidence.of_pairs(pairs)`, where the caller has it."""
    parts = in_parts(pairs)
    known = map(evidence.of_pairs, parts) if found is None else np.array_split(found, len(parts))
    return np.concatenate([network(0, evidence.in_context(*both)) for both in zip(parts, known, strict=True)])


class Company:
    """The graph of likely pairs, weighted by the first network's chances."""

    def __init__(self, evidence: Evidence, pairs: np.ndarray, chances: np.ndarray, new: int) -> None:
        """The first `new` articles show how usual it is here to have company."""
        self._evidence, count, kept = evidence, len(evidence), chances > NEGLIGIBLE
        graph = sparse.csr_array((chances[kept], tuple(pairs[:, kept])), shape=(count, count), dtype=np.float32)
        self._graph = graph + graph.T
        self._degrees, self._best = self._graph.sum(1), self._graph.max(1).toarray().ravel()
        self._usual = (self._best[:new].sum() + 0.6 * _PRIOR_ARTICLES) / (new + _PRIOR_ARTICLES)
        self._blends: list[np.ndarray] = []
        """Each article's vector with its neighbours' added, once and three times, in 16 bits to save memory."""
        vectors, with_itself = evidence.centred, self._graph + sparse.eye_array(count, dtype=np.float32)
        for turn in range(3):
            vectors = make_unit(with_itself @ vectors)
            if turn != 1:
                self._blends.append(np.multiply(vectors, _SCALE, np.empty(vectors.shape, np.int16), casting="unsafe"))

    def inputs(self, pairs: np.ndarray) -> np.ndarray:
        own, (first, second) = self._evidence.in_context(pairs, self._evidence.of_pairs(pairs)), pairs
        common, degrees = (self._graph[first] * self._graph[second]).sum(1), np.sort(self._degrees[pairs], 0)
        cosines = (np.einsum("ij,ij->i", *vectors[pairs].astype(np.float32)) / _SCALE**2 for vectors in self._blends)
        links = np.log1p(common), common / (degrees[0] + 0.3), *np.log1p(degrees), *np.sort(self._best[pairs], 0)
        return np.column_stack([own, *links, *cosines, network(0, own), np.full_like(common, self._usual)])

    def chances(self, pairs: np.ndarray) -> np.ndarray:
        return np.concatenate([self._chances(part) for part in in_parts(pairs)])

    def _chances(self, pairs: np.ndarray) -> np.ndarray:
        """Among a few articles, two can be each other's nearest by accident. If only their vectors link them, and
        neither has other company, the vectors must be close in themselves."""
        inputs = self.inputs(pairs)
        by_vectors_alone = (inputs[:, 2] < _NO_WORDS) & (self._degrees[pairs].max(0) < _NO_COMPANY)
        return network(1, inputs) * np.where(by_vectors_alone, np.interp(inputs[:, 0], _CLOSE, [0, 1]), 1)


def network(number: int, inputs: np.ndarray) -> np.ndarray:
    """Each is a few perceptrons side by side, whose log-odds are averaged."""
    layers = layers_of(number)
    values = inputs.clip(layers["lowest"], layers["highest"])
    for layer in range(2):
        values = values @ layers[f"{layer}.weight"]
        np.maximum(np.add(values, layers[f"{layer}.bias"], out=values), 0, out=values)
    return expit((values @ layers["2.weight"] + layers["2.bias"]).mean((0, 2)))


@functools.cache
def layers_of(number: int) -> Mapping[str, np.ndarray]:
    return load_file(FILES[number])


def to_score(chance: np.ndarray) -> np.ndarray:
    """On the task's scale, where 1 is the very same story and 4 is another."""
    return 4 - 3 * chance


def to_chance(score: float) -> float:
    return (4 - score) / 3
