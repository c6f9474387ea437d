"""What the multiple-choice heads share: the softmax over the options, and its loss."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from semtasks import console
from semtasks.data.records import Place, Question, rows_listing
from semtasks.encoders.batching import put, windows
from semtasks.heads.base import Detail, Example, Head
from semtasks.run.settings import QuestionSettings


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

    @abstractmethod
    def prompt_lengths(self, records: Sequence[Question]) -> list[tuple[int, int]]:
        """Without the article, the tokens of each one's longest input: whole, and cut to its gap and option."""

    def check(self, records: Iterable[Question]) -> None:
        length, longest = self.settings.max_length, 0
        cut: dict[str, list[Place]] = {}
        for window in windows(records):
            for record, (whole, least) in zip(window, self.prompt_lengths(window), strict=True):
                if least > length:
                    raise record.place.error(
                        f"the gap and an option alone take {least} tokens, and the length is {length}; "
                        f"give `max_length={whole}` or more, or shorten the option"
                    )
                if whole > length:
                    longest = max(longest, whole)
                    cut.setdefault(record.place.file, []).append(record.place)
        for file, places in cut.items():
            console.warn(
                f"{file}: {len(places):,} question(s) don't fit {length} tokens, so they lose their article and the "
                f"words furthest from the gap: {rows_listing(places)}. "
                f"With `max_length={longest}`, each is read whole"
            )
