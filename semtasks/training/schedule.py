"""Which examples, random numbers and learning rate each step gets: all functions of the seed and the step.

That is why a resumed run needs no saved random state, and why several processes train on the same batches as one.
"""

import functools
import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import torch
from transformers import PreTrainedConfig

from semtasks import console
from semtasks.encoders.processes import Processes
from semtasks.heads.base import Example, Head
from semtasks.run.settings import Settings

_BASE_SIZE, _BASE_TOKENS = 768 * 12, 2560


class Schedule:
    def __init__(self, settings: Settings, rows: int) -> None:
        self.settings, self.rows = settings, rows
        self.steps_per_epoch = math.ceil(rows / settings.batch_size)
        self.steps = self.steps_per_epoch * settings.epochs

    def batch(self, step: int) -> list[int]:
        epoch, position = divmod(step, self.steps_per_epoch)
        size = self.settings.batch_size
        return _order(self.settings.seed, epoch, self.rows)[position * size : (position + 1) * size]

    def lr_factor(self, step: int) -> float:
        warmup = math.ceil(self.steps * self.settings.warmup)
        if step < warmup:
            return step / warmup
        return 1.0 if self.settings.schedule == "constant" else (self.steps - step) / max(self.steps - warmup, 1)

    def scheduler(self, optimizer: torch.optim.Optimizer, first: int) -> torch.optim.lr_scheduler.LambdaLR:
        return torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: self.lr_factor(first + step))


@functools.lru_cache(1)
def _order(seed: int, epoch: int, rows: int) -> list[int]:
    return np.random.default_rng([seed, epoch]).permutation(rows).tolist()


class Part(TypedDict):
    examples: list[Example]
    weight: float
    seed: int


class MicroBatches(torch.utils.data.Dataset[Part]):
    """This process's parts of the batches of `steps`, `accumulate` parts a step."""

    def __init__(
        self, schedule: Schedule, examples: Sequence[Example], accumulate: int, processes: Processes, steps: range
    ) -> None:
        self._schedule, self._examples, self._accumulate = schedule, examples, accumulate
        self._processes, self._steps = processes, steps

    def __len__(self) -> int:
        return len(self._steps) * self._accumulate

    def __getitem__(self, index: int) -> Part:
        step, turn = self._steps[index // self._accumulate], index % self._accumulate
        batch, parts = self._schedule.batch(step), self._accumulate * self._processes.count
        part = turn * self._processes.count + self._processes.rank
        mine = batch[part::parts]
        return {
            # With nothing left of a short batch, a process must still take part in the step, at no weight.
            "examples": [self._examples[position] for position in mine or batch[:1]],
            # The Trainer averages over the parts; this makes that the mean over the batch's examples.
            "weight": parts / len(batch) if mine else 0.0,
            "seed": int(np.random.SeedSequence([self._schedule.settings.seed, step, part]).generate_state(1)[0]),
        }


def gpu_tokens(config: PreTrainedConfig, parameters: int, trained: int, memory: int) -> int:
    """An estimate of the tokens whose activations fit beside the weights, in mixed precision."""
    fixed = 6 * parameters + 12 * trained  # weights and their half copy; gradients and Adam's two moments
    per_token = 56 * config.hidden_size * config.num_hidden_layers
    return max(int(0.8 * memory - fixed) // per_token, 1)


def accumulation(head: Head, sizes: np.ndarray, asked: int | None, before: int = 0) -> int:
    """The parts that each process cuts its share of a batch into. A resumed run had `before`, over all processes."""
    processes = head.encoder.runtime.processes
    chosen = asked or before // processes.count or max(processes.gather([automatic_accumulation(head, sizes)]))
    chosen = min(chosen, math.ceil(head.settings.batch_size / processes.count))
    if before not in (0, now := chosen * processes.count):
        console.warn(
            f"each batch was computed in {before} part(s) and now in {now}, so dropout will draw other numbers than "
            "in an unbroken run"
        )
    return chosen


def automatic_accumulation(head: Head, sizes: np.ndarray) -> int:
    """The fewest parts that each process must cut its share of a batch into. `sizes` are the rows' tokens."""
    runtime, sizes = head.encoder.runtime, sizes * head.settings.passes
    if runtime.device.type == "cuda":
        everything = sum(parameter.numel() for parameter in head.parameters())
        trained = sum(parameter.numel() for parameter in head.parameters() if parameter.requires_grad)
        tokens = gpu_tokens(head.configuration, everything, trained, runtime.memory)
        fit = tokens * 2 // runtime.bytes_a_number // int(sizes.max())
    else:
        # Each part adds a whole gradient to the last, so larger ones are quicker, where their activations stay small.
        small = head.configuration.hidden_size * head.configuration.num_hidden_layers <= _BASE_SIZE
        fit = round(max(runtime.tokens_at_once, _BASE_TOKENS * small) / sizes.mean())
    share = math.ceil(min(head.settings.batch_size, len(sizes)) / runtime.processes.count)
    return math.ceil(share / max(fit, 1))
