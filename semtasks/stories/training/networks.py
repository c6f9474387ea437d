"""Fitting one of the scorer's networks to labelled pairs."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch

from semtasks.stories.grouping.features import DECIDING
from semtasks.stories.grouping.scorer import Network
from semtasks.stories.training.shapes import Generator
from semtasks.stories.training.tables import Table

_PERCEPTRONS, _HIDDEN = 6, (64, 24)
_LAYERS = ("first", "second", "last")
_BATCH, _PROBES = 512, 64
_WEIGHT_DECAY = 0.15
_NOISE = 0.15
"""Inputs are blurred by so many standard deviations, or the network would learn to tell the collections apart."""
_DIRECTIONS = 0.15
"""The weight in the loss of a chance that moves against a feature's direction."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float


def unfitted(names: Iterable[str], table: Table, generator: Generator) -> Network:
    """With random weights, and the usual value and range of each feature in the table."""
    features, rows = list(names), table.draw(200_000, generator)
    values = np.stack([table.features[name][rows] for name in features], 1, dtype=np.float32)
    layers = {}
    for layer, (inputs, outputs) in zip(_LAYERS, itertools.pairwise([len(features), *_HIDDEN, 1]), strict=True):
        layers[f"{layer}_weights"] = generator.normal(0, inputs**-0.5, (_PERCEPTRONS, inputs, outputs))
        layers[f"{layer}_biases"] = np.zeros((_PERCEPTRONS, 1, outputs))
    layers = {name: weights.astype(np.float32) for name, weights in layers.items()}
    return Network(np.array(features), values.mean(0), values.std(0) + 1e-3, values.min(0), values.max(0), **layers)


def fit(
    start: Network, table: Table, schedule: Schedule, generator: Generator, tick: Callable[[float], None]
) -> Network:
    inputs, same = torch.from_numpy(start.inputs(table.features)), torch.from_numpy(table.same).float()
    directions = torch.tensor([DECIDING[name] for name in start.features.tolist()])
    weights = {layer: torch.tensor(getattr(start, f"{layer}_weights"), requires_grad=True) for layer in _LAYERS}
    biases = {layer: torch.tensor(getattr(start, f"{layer}_biases"), requires_grad=True) for layer in _LAYERS}

    def log_odds(values: torch.Tensor) -> torch.Tensor:
        """[perceptrons, rows]. Each perceptron learns by itself."""
        first = (values @ weights["first"] + biases["first"]).relu()
        second = (first @ weights["second"] + biases["second"]).relu()
        return (second @ weights["last"] + biases["last"]).squeeze(2)

    optimizer = torch.optim.AdamW(weights.values(), weight_decay=_WEIGHT_DECAY, fused=True)
    optimizer.add_param_group({"params": list(biases.values()), "weight_decay": 0})
    rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, schedule.rate, total_steps=schedule.steps)
    random = torch.Generator().manual_seed(int(generator.integers(2**32)))
    for rows in torch.from_numpy(table.draw((schedule.steps, _BATCH), generator)):
        noise = torch.randn(_BATCH, len(directions), generator=random)
        # Made-up pairs, far from the real ones, and the same with a few features moved the way that must raise them.
        probes = inputs[rows[:_PROBES]] + 0.7 * noise[-_PROBES:]
        moves = 0.5 * directions * (torch.rand(probes.shape, generator=random) < 0.08)
        together = torch.cat([inputs[rows] + _NOISE * noise, probes, probes + moves])
        real, before, after = log_odds(together).split([_BATCH, _PROBES, _PROBES], 1)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(real, same[rows].expand_as(real))
        optimizer.zero_grad()
        (loss + _DIRECTIONS * (before - after).relu().mean()).backward()
        optimizer.step()
        rates.step()
        tick(1)
    fitted = {f"{layer}_weights": weights[layer] for layer in _LAYERS}
    fitted |= {f"{layer}_biases": biases[layer] for layer in _LAYERS}
    return replace(start, **{name: values.detach().numpy() for name, values in fitted.items()})
