"""The fitted part of grouping: from a pair's named features to its chance of being one story."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import expit

from semtasks.errors import InputError

FORMAT_VERSION = 1
THRESHOLD = 2.5
Number = TypeVar("Number", float, np.ndarray)


def to_score(chance: Number) -> Number:
    """On the task's scale, where 1 is the very same story and 4 is another."""
    return 4 - 3 * chance


def to_chance(score: float) -> float:
    return (4 - score) / 3


class Weight(NamedTuple):
    feature: str
    value: float
    effect: float
    """How much higher the log-odds are than if this feature had its usual value."""


@dataclass(frozen=True, eq=False)
class Network:
    """A few perceptrons of one hidden layer side by side, which is one wide perceptron."""

    features: np.ndarray
    """The names of its inputs."""
    means: np.ndarray
    spreads: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    """An input is held to the range that the fit saw."""
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    def inputs(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """[pairs, features], where 0 is a feature's usual value."""
        values = np.array([features[name] for name in self.features.tolist()], np.float32).T
        return (values.clip(self.lowest, self.highest) - self.means) / self.spreads

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        return np.tanh(inputs @ self.hidden_weights + self.hidden_biases) @ self.output_weights + self.output_bias

    def chances(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return expit(self.log_odds(self.inputs(features)))

    def weigh(self, features: Mapping[str, np.ndarray]) -> list[Weight]:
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
    linking: Network
    """Says which articles are each other's neighbours. Its chances only feed features of the other network."""
    deciding: Network
    """Gives the chance that `group`, `search` and `why` all go by."""

    def to_bytes(self) -> bytes:
        """As a NumPy archive of plain arrays, so reading one runs no code."""
        arrays = {"format_version": np.array(FORMAT_VERSION), "tokens": np.array(self.tokens)}
        for name, network in (("linking", self.linking), ("deciding", self.deciding)):
            arrays |= {f"{name}.{field.name}": getattr(network, field.name) for field in fields(Network)}
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        try:
            arrays = np.load(io.BytesIO(stored))
            if (version := int(arrays["format_version"])) > FORMAT_VERSION:
                raise InputError(f"the scorer has format {version}, from a newer semtasks; upgrade semtasks")
            linking, deciding = (
                Network(*(arrays[f"{name}.{field.name}"] for field in fields(Network)))
                for name in ("linking", "deciding")
            )
            return cls(int(arrays["tokens"]), linking, deciding)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            if isinstance(error, InputError):
                raise
            raise InputError("the scorer is damaged; copy it again, or train again") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scorer) and self.to_bytes() == other.to_bytes()
