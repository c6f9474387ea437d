"""The fitted part of grouping: from a pair's named features to its chance of being one story."""

import io
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple, Self, TypeVar

import numpy as np

from semtasks.errors import InputError
from semtasks.stories.grouping.features import DECIDING, LINKING, Features
from semtasks.stories.grouping.space import Whitening

FORMAT_VERSION = 1
THRESHOLD = 2.5
Number = TypeVar("Number", float, np.ndarray)


def to_score(chance: Number) -> Number:
    """On the task's scale, where 1 is the very same story and 4 is another."""
    return 4 - 3 * chance


def to_chance(score: float) -> float:
    return (4 - score) / 3


def logistic(log_odds: np.ndarray) -> np.ndarray:
    """They are bounded, so that no chance is exactly 0 or 1."""
    return 1 / (1 + np.exp(-log_odds.clip(-15, 15)))


class Weight(NamedTuple):
    feature: str
    value: float
    effect: float
    """How much higher the log-odds are than if this feature had its usual value."""


@dataclass(frozen=True, eq=False)
class Network:
    """A few perceptrons of two hidden layers, whose log-odds are averaged. Weights are [perceptron, from, to]."""

    features: np.ndarray
    """The names of its inputs."""
    means: np.ndarray
    spreads: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    """An input is held to the range that the fit saw."""
    first_weights: np.ndarray
    first_biases: np.ndarray
    second_weights: np.ndarray
    second_biases: np.ndarray
    last_weights: np.ndarray
    last_biases: np.ndarray

    def inputs(self, features: Features) -> np.ndarray:
        """[pairs, features], where 0 is a feature's usual value."""
        values = np.stack([features[name] for name in self.features.tolist()], 1, dtype=np.float32)
        return (values.clip(self.lowest, self.highest) - self.means) / self.spreads

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        first = np.maximum(inputs @ self.first_weights + self.first_biases, 0)
        second = np.maximum(first @ self.second_weights + self.second_biases, 0)
        return (second @ self.last_weights + self.last_biases).mean((0, 2))

    def chances(self, features: Features) -> np.ndarray:
        return logistic(self.log_odds(self.inputs(features)))

    def weigh(self, features: Features) -> list[Weight]:
        """Of one pair, with the largest effect first."""
        inputs = self.inputs(features)
        each_left_out = inputs * (1 - np.eye(len(self.features), dtype=np.float32))
        effects = self.log_odds(inputs) - self.log_odds(each_left_out)
        named = zip(self.features.tolist(), effects.tolist(), strict=True)
        weights = [Weight(name, float(features[name][0]), effect) for name, effect in named]
        return sorted(weights, key=lambda weight: -abs(weight.effect))


@dataclass(frozen=True, eq=False)
class Scorer:
    tokens: int
    """The most that the encoder reads of an article."""
    whitening: Whitening
    linking: Network
    """Says which articles are each other's neighbours, for the features of the other network."""
    deciding: Network
    """Judges two articles or two groups of them, and gives the chance that `group`, `search` and `why` all go by."""

    def to_bytes(self) -> bytes:
        """As a NumPy archive of plain arrays, so reading one runs no code."""
        arrays = {"format_version": np.array(FORMAT_VERSION), "tokens": np.array(self.tokens)}
        for name, part in (("whitening", self.whitening), ("linking", self.linking), ("deciding", self.deciding)):
            arrays |= {f"{name}.{field.name}": getattr(part, field.name) for field in fields(part)}
        file = io.BytesIO()
        np.savez(file, **arrays)  # type: ignore[arg-type]
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        try:
            arrays = np.load(io.BytesIO(stored), allow_pickle=False)
            if arrays["format_version"] > FORMAT_VERSION:
                raise InputError("the scorer is from a newer version of semtasks; upgrade semtasks")
            return cls(
                int(arrays["tokens"]),
                Whitening(**_part(arrays, "whitening")),
                _network(arrays, "linking", LINKING),
                _network(arrays, "deciding", DECIDING),
            )
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError("the scorer is damaged; copy it again, or train again") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scorer) and self.to_bytes() == other.to_bytes()


def _network(arrays: Mapping[str, np.ndarray], name: str, known_features: Iterable[str]) -> Network:
    network = Network(**_part(arrays, name))
    if unknown := sorted(set(network.features.tolist()).difference(known_features)):
        raise InputError(f"the scorer reads the feature {unknown[0]!r}, which this version lacks; upgrade semtasks")
    return network


def _part(arrays: Mapping[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    return {key.removeprefix(f"{name}."): arrays[key] for key in arrays if key.startswith(f"{name}.")}
