"""Fill the placeholder with a masked language model's own head: one pass for all options, and useful untrained.

    score(option) = w . [sum_j log P(piece_j | k masks), sum_j rarity(piece_j), in the article, its stem is, prior]

An option of k pieces is read at k masks, so a question costs one pass for each distinct k among its options.
Rarity offsets a language model's liking for common and short words. The prior is log(1 + the other training questions
whose answer has the option's least used piece).
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from types import MappingProxyType
from typing import NamedTuple

import torch
import transformers
from pydantic import Field
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from semtasks import console
from semtasks.data.records import Question
from semtasks.encoders.runtime import Runtime
from semtasks.encoders.tokens import Ids, Tokens
from semtasks.encoders.used_rows import look_up
from semtasks.errors import InputError
from semtasks.heads import first_fit
from semtasks.heads.base import Example, all_inputs
from semtasks.heads.choice import by_question
from semtasks.heads.gap import OTHER_HEAD, GapHead
from semtasks.run.settings import QuestionSettings

_RIDGE = 0.1
_WORD = re.compile(r"\w+")


class ClozeSettings(QuestionSettings):
    features: bool = False
    first_fit: int = Field(default=300, ge=3)
    frequency_weight: float = 0.0
    answer_prior: bool = False
    one_text: bool = False
    train_length: int | None = Field(default=None, ge=8)


class Gap(NamedTuple):
    before: Ids
    after: Ids
    options: list[Ids]
    echoes: Sequence[tuple[bool, ...]] = ()
    answer: Sequence[int] = ()
    """Only in training: the right option's pieces, which must not count towards this question's own prior."""

    @property
    def widths(self) -> list[int]:
        return sorted({len(pieces) for pieces in self.options})


def rarity(pieces: Ids) -> float:
    """Vocabularies are in order of falling frequency, so by Zipf's law log(id) is -log(frequency), up to a constant."""
    return sum(math.log(piece + 20) for piece in pieces)


def echoes(question: Question) -> list[tuple[bool, bool]]:
    """For each option, whether the whole article has its words, and whether it has their first five letters."""
    words = set(_WORD.findall(question.article.casefold()))
    stems = {word[:5] for word in words}
    options = (_WORD.findall(option.casefold()) or [""] for option in question.options)
    return [(words.issuperset(option), stems.issuperset(word[:5] for word in option)) for option in options]


def _option_counts(examples: Sequence[Example[Gap]]) -> list[int]:
    return [len(example.detail.options) for example in examples]


class ClozeHead(GapHead[Gap]):
    settings_type = ClozeSettings
    settings: ClozeSettings
    untrained = MappingProxyType({"frequency_weight": 1.4})

    def prepare(self, tokenizer: PreTrainedTokenizerFast) -> None:
        if tokenizer.mask_token is None or type(self.configuration) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            raise self._no_language_model()

    def _no_language_model(self) -> InputError:
        return InputError(
            f"{self.settings.model} has no language-model head, which the cloze head needs; "
            f"use a masked LM such as roberta-base, or {OTHER_HEAD}"
        )

    def build(self) -> PreTrainedModel:
        model, missing = self.source.model(transformers.AutoModelForMaskedLM, self.configuration)
        if missing:
            raise self._no_language_model()
        weights = [1.0, self.settings.frequency_weight] + [0.0, 0.0] * self.settings.features
        if self.settings.answer_prior:
            weights.append(0.0)
            self.own["answers"] = nn.Parameter(torch.zeros(self.configuration.vocab_size), requires_grad=False)
        self.own["weights"] = nn.Parameter(torch.tensor(weights))
        return model

    def load(self, runtime: Runtime) -> None:
        super().load(runtime)
        self._line_break = self.vocabulary.encode(["\n"])[0]
        self._answers = self.own["answers"].tolist() if self.settings.answer_prior else []  # kept off the device

    def encode(self, records: Sequence[Question]) -> list[Example[Gap]]:
        return self._encode(records, self.settings.max_length)

    def encode_for_training(self, records: Sequence[Question]) -> list[Example[Gap]]:
        settings = self.settings
        examples = self._encode(records, min(settings.train_length or settings.max_length, settings.max_length))
        for example in examples:
            example.detail = example.detail._replace(answer=example.detail.options[int(example.target[0])])
        return examples

    def _encode(self, records: Sequence[Question], length: int) -> list[Example[Gap]]:
        vocabulary = self.vocabulary
        room, mask = length - vocabulary.overhead(2), [vocabulary.tokenizer.mask_token_id]
        examples = []
        for record, article in zip(records, vocabulary.encode([r.article for r in records], room), strict=True):
            found = echoes(record) if self.settings.features else [()] * len(record.options)
            gap = Gap(*self.parts(record, self.settings.max_length), found)  # `train_length` cuts only the article
            context = article[: max(room - len(gap.before) - gap.widths[-1] - len(gap.after), 0)]
            inputs = [self._join(gap.before + mask * width + gap.after, context) for width in gap.widths]
            examples.append(Example(inputs, self.target(record), gap))
        return examples

    def _join(self, question: Ids, article: Ids) -> Tokens:
        if not self.settings.one_text:
            return self.vocabulary.join(question, article)
        # A separator tells RoBERTa that another document begins. The line break takes no more room than one would.
        spare = self.vocabulary.overhead(2) - self.vocabulary.overhead(1)
        return self.vocabulary.join(question + self._line_break[:spare] + article)

    def _prior(self, option: Ids, gap: Gap) -> list[float]:
        if not self.settings.answer_prior:
            return []
        return [math.log1p(min(self._answers[piece] - (piece in gap.answer) for piece in option))]

    def _count_answers(self, gaps: Iterable[Gap]) -> None:
        # A question counts once, or its back-translations would give its answer away.
        distinct = {(tuple(gap.before), tuple(gap.after), frozenset(gap.answer)) for gap in gaps}
        counts = Counter(piece for *_, answer in distinct for piece in answer)
        self._answers = [counts[piece] for piece in range(len(self._answers))]
        self.own["answers"].copy_(torch.tensor(self._answers))

    def _evidence(self, examples: Sequence[Example[Gap]]) -> Tensor:
        """[all options, weights]."""
        read: list[range] = []
        pieces: list[tuple[int, int, int]] = []  # which option, which mask, which token
        normalised: list[int] = []
        known: list[tuple[float, ...]] = []
        masks = 0
        for gap in (example.detail for example in examples):
            start, first = self.vocabulary.offset + len(gap.before), {}
            for width in gap.widths:
                read.append(range(start, start + width))
                first[width], masks = masks, masks + width
            if len(gap.widths) > 1:  # options that share their masks share a normaliser, which the softmax cancels
                normalised += range(first[gap.widths[0]], masks)
            for option, echo in zip(gap.options, gap.echoes, strict=True):
                pieces += [(len(known), first[len(option)] + j, token) for j, token in enumerate(option)]
                known.append(
                    (rarity(option) if self.settings.frequency_weight else 0.0, *echo, *self._prior(option, gap))
                )
        states = self.encoder.word_states(all_inputs(examples), read)  # [masks, size]
        scores = self._log_probabilities(states, pieces, normalised, len(known))
        return torch.cat([scores[:, None], self.floats(known)], 1)

    def _scores(self, evidence: Tensor, examples: Sequence[Example[Gap]]) -> Tensor:
        scores = (evidence * self.own["weights"]).sum(1)
        return by_question(scores, _option_counts(examples))

    def outputs(self, examples: Sequence[Example[Gap]]) -> Tensor:
        return self._scores(self._evidence(examples), examples)

    @property
    def has_first_fit(self) -> bool:
        return not self.restored and (self.settings.features or self.settings.answer_prior)

    def fit(self, examples: Sequence[Example[Gap]]) -> None:
        if self.settings.answer_prior:
            self._count_answers(example.detail for example in examples)
        if not self.has_first_fit:
            return
        sample = first_fit.spread(examples, self.settings.first_fit)

        def by_example(batch: list[Example[Gap]]) -> Tensor:
            return pad_sequence(list(self._evidence(batch).split(_option_counts(batch))), batch_first=True)

        with console.Meter("Fitting the features", len(sample), "questions") as meter:
            found = self.encoder.in_batches(sample, [e.size for e in sample], by_example, 32, meter.advance)
        evidence = torch.cat([rows[:n] for rows, n in zip(found, _option_counts(sample), strict=True)])
        evidence = evidence.to(self.encoder.device)
        first_fit.minimise(
            self.own["weights"], lambda: self.option_losses(self._scores(evidence, sample), sample), _RIDGE
        )

    def _log_probabilities(
        self, states: Tensor, pieces: list[tuple[int, int, int]], normalised: list[int], options: int
    ) -> Tensor:
        decoder = self.encoder.model.get_output_embeddings()
        option, mask, token = self.encoder.tensor(pieces).unbind(1)
        logits = (states.index_select(0, mask) * look_up(decoder, token)).sum(1)
        if decoder.bias is not None:
            logits = logits + decoder.bias.index_select(0, token)
        if normalised:
            rows = self.encoder.tensor(normalised)
            totals = decoder(states.index_select(0, rows)).logsumexp(1)
            logits = logits - states.new_zeros(len(states)).index_copy(0, rows, totals).index_select(0, mask)
        return logits.new_zeros(options).index_add(0, option, logits)
