"""What the multiple-choice heads share: the softmax over the options, and its loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from semtasks.data.records import Question
from semtasks.encoders.batching import put
from semtasks.heads.base import Detail, Example, Head
from semtasks.runs.settings import QuestionSettings


def by_question(scores: Tensor, counts: Sequence[int]) -> Tensor:
    """[all options] to [questions, most options], with -inf where a question has fewer."""
    present = np.arange(max(counts)) < np.array(counts)[:, None]
    grid = scores.new_full((present.size,), -torch.inf)
    return grid.index_copy(0, put(np.flatnonzero(present), scores.device), scores).view(present.shape)


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """-sum_i q_i log p_i with q_i = (1 - a) [i = label] + a / K, over each question's own K options."""
    absent = logits.isneginf()
    log_p = logits.log_softmax(-1).masked_fill(absent, 0)
    right = log_p.gather(1, labels[:, None])[:, 0]
    return -(1 - smoothing) * right - smoothing * log_p.sum(-1) / (~absent).sum(-1)


class ChoiceHead(Head[Question, Detail]):
    settings: QuestionSettings

    def target(self, record: Question) -> list[float]:
        return [np.nan if record.label is None else record.label]

    def option_losses(self, logits: Tensor, examples: Sequence[Example[Detail]]) -> Tensor:
        labels = self.encoder.tensor([example.target[0] for example in examples])
        return cross_entropy(logits, labels, self.settings.label_smoothing)

    def losses(self, examples: Sequence[Example[Detail]]) -> Tensor:
        return self.option_losses(self.outputs(examples), examples)

    def decode(self, record: Question, output: Tensor) -> np.ndarray:
        return output[: len(record.options)].double().softmax(0).numpy()

    def check_lengths(self, records: Sequence[Question], needed: Sequence[int]) -> None:
        """Only the article is ever cut."""
        longest = max(needed, default=0)
        if longest > self.settings.max_length:
            raise records[needed.index(longest)].place.error(
                f"the question and an option alone take {longest} tokens, and the length is "
                f"{self.settings.max_length}; give --max-length {longest} or more, or shorten the question"
            )
