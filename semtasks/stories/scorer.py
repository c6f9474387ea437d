"""The chance that two articles tell one story: a small fitted network over their evidence."""

import functools

import numpy as np
from safetensors.numpy import load_file
from scipy.special import expit

from semtasks.run import ready
from semtasks.stories.evidence import Evidence, in_parts

FILE = ready.STORIES / "scorer.safetensors"


def chances(evidence: Evidence, pairs: np.ndarray, found: np.ndarray | None = None) -> np.ndarray:
    """`found` is `evidence.of_pairs(pairs)`, where the caller has it."""
    parts = in_parts(pairs)
    known = map(evidence.of_pairs, parts) if found is None else np.array_split(found, len(parts))
    return np.concatenate([_network(evidence.in_context(*both)) for both in zip(parts, known, strict=True)])


def _network(inputs: np.ndarray) -> np.ndarray:
    """Several networks side by side, whose log-odds are averaged."""
    layers = _layers()
    values = inputs.clip(layers["lowest"], layers["highest"])
    for layer in range(2):
        values = np.maximum(values @ layers[f"{layer}.weight"] + layers[f"{layer}.bias"], 0)
    return expit((values @ layers["2.weight"] + layers["2.bias"]).mean((0, 2)))


@functools.cache
def _layers() -> dict[str, np.ndarray]:
    return load_file(FILE)


def to_score(chance: np.ndarray) -> np.ndarray:
    """On the task's scale, where 1 is the very same story and 4 is another."""
    return 4 - 3 * chance


def to_chance(score: float) -> float:
    return (4 - score) / 3
