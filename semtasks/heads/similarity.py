"""What the similarity heads share: the text that they read, their targets and their losses."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from semtasks import console
from semtasks.data.records import ASPECTS, Pair
from semtasks.errors import InputError
from semtasks.heads.base import Detail, Example, Exported, Head
from semtasks.run.settings import PairSettings


def squared_error(outputs: Tensor, targets: Tensor, overall_weight: float) -> Tensor:
    """w (Overall's error)^2 + (1 - w) mean (other scores' errors)^2. A NaN target is absent."""
    errors = (outputs - targets.nan_to_num()).square() * ~targets.isnan()
    if outputs.shape[1] == 1:
        return errors[:, 0]
    return overall_weight * errors[:, 0] + (1 - overall_weight) * errors[:, 1:].mean(1)


def cosine_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """1 - cos(output, target), for each pair: Nai et al. (2022), section 4.4.

    Of two single numbers the cosine is the sign of their product, so its gradient is zero.
    """
    return 1 - torch.cosine_similarity(outputs * ~targets.isnan(), targets.nan_to_num(), dim=1)


class SimilarityHead(Head[Pair, Detail]):
    """Outputs are on the task's scale: Overall, then the six other scores where they are targets too."""

    settings: PairSettings

    def check_tail(self, articles: int) -> None:
        """`articles` share one input."""
        if self.settings.tail * articles + 8 > self.settings.max_length:
            raise InputError(
                f"a tail of {self.settings.tail} tokens does not fit `max_length={self.settings.max_length}`"
            )

    @property
    def width(self) -> int:
        return 1 if self.settings.overall_weight == 1 else 1 + len(ASPECTS)

    def exported(self, gives: Literal["vectors", "scores"], left_behind: list[str]) -> Exported:
        if tail := self.settings.tail:
            left_behind.append(f"A long article is cut at its end, where the run keeps its last {tail} tokens.")
        return Exported(gives, "{title}\n{text}" if self.settings.titles else "{text}", left_behind)

    def target(self, record: Pair) -> list[float]:
        scale = self.settings.score_scale
        scores = (record.label, *record.aspects)[: self.width]
        return [scale.to_task(score) if score is not None and score in scale else np.nan for score in scores]

    def fit(self, examples: Sequence[Example[Detail]]) -> None:
        lacking = sum(bool(np.isnan(example.target).any()) for example in examples)
        if lacking:
            console.warn(f"{lacking:,} pair(s) lack some of the six other scores; those targets are left out")
        rates = [value for name, value in self.configuration.to_dict().items() if "dropout" in name]
        if self.settings.r_drop and (self.keeps_vectors or not any(rates)):
            console.warn(
                "r_drop compares two draws of dropout, and this run has none, so it only doubles the cost; "
                "give `dropout=0.1`, on an encoder that trains"
            )
        if self.settings.loss == "cosine":
            console.warn(
                "the cosine loss of a single output has almost no gradient, so the model will learn next to "
                'nothing (the paper got 0.055). It is here to reproduce that; use `loss="mse"`'
            )

    def losses(self, examples: Sequence[Example[Detail]]) -> Tensor:
        targets = self.floats([example.target for example in examples])

        def loss(outputs: Tensor) -> Tensor:
            if self.settings.loss == "cosine":
                return cosine_loss(outputs, targets)
            return squared_error(outputs, targets, self.settings.overall_weight)

        first = self.outputs(examples)
        if not self.settings.r_drop:
            return loss(first)
        # R-Drop (Liang et al., 2021) for regression: two draws of dropout should give the same scores.
        second = self.outputs(examples)
        return (loss(first) + loss(second)) / 2 + self.settings.r_drop * (first - second).square().mean(1)

    def decode(self, record: Pair, output: Tensor) -> np.ndarray:
        return np.array([self.settings.score_scale.from_task(float(output[0]))])
