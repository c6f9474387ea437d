"""Fill the placeholder with a masked language model's own head: one pass for all options, and useful untrained.

    score(option) = w . [sum_j log P(piece_j | k masks), sum_j rarity(piece_j), in the article, its stem is]

An option of k pieces is read at k masks, so a question costs one pass for each distinct k among its options.
Rarity offsets a language model's liking for common and short words.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor, nn

from semtasks import console
from semtasks.choice.base import ChoiceHead, by_question
from semtasks.data.records import PLACEHOLDER, Question
from semtasks.errors import InputError
from semtasks.modeling import first_fit, pretrained
from semtasks.modeling.devices import full_precision, put
from semtasks.modeling.head import Example, all_inputs
from semtasks.modeling.tokens import Ids
from semtasks.modeling.used_rows import look_up

_OTHER_HEAD = "train with --head classifier"
_RIDGE = 0.1
_WORD = re.compile(r"\w+")


class Gap(NamedTuple):
    before: Ids
    after: Ids
    options: list[Ids]
    echoes: Sequence[tuple[bool, ...]]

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


class ClozeHead(ChoiceHead):
    def extend(self, tokenizer: Any) -> None:
        if tokenizer.mask_token is None or type(self.configuration) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            raise self._no_language_model()

    def _no_language_model(self) -> InputError:
        return InputError(
            f"{self.settings.model} has no language-model head, which --head cloze needs; "
            f"use a masked LM such as roberta-base, or {_OTHER_HEAD}"
        )

    def build(self) -> Any:
        model, missing = pretrained.load_weights(transformers.AutoModelForMaskedLM, self.source, self.configuration)
        if missing:
            raise self._no_language_model()
        weights = [1.0, self.settings.frequency_weight] + [0.0, 0.0] * self.settings.features
        self.own["weights"] = nn.Parameter(torch.tensor(weights))
        return model

    def _gap(self, record: Question) -> Gap:
        parts = record.question.split(PLACEHOLDER)
        if len(parts) != 2:
            raise record.place.error(
                f"--head cloze needs exactly one {PLACEHOLDER} in a question, and this has {len(parts) - 1}; "
                f"for such questions, {_OTHER_HEAD}"
            )
        # In RoBERTa's vocabulary, the space before a word is part of the word.
        space = " " if parts[0] != parts[0].rstrip() else ""
        before, after, *options = self.vocabulary.encode(
            [parts[0].rstrip(), parts[1], *(space + option for option in record.options)]
        )
        options = [pieces or [self.vocabulary.tokenizer.unk_token_id] for pieces in options]
        return Gap(before, after, options, echoes(record) if self.settings.features else [()] * len(options))

    def check(self, records: Sequence[Question]) -> None:
        overhead = self.vocabulary.overhead(2)
        gaps = map(self._gap, records)
        self.check_lengths(records, [len(gap.before) + gap.widths[-1] + len(gap.after) + overhead for gap in gaps])

    def encode(self, records: Sequence[Question]) -> list[Example]:
        return self._encode(records, self.settings.max_length)

    def encode_for_training(self, records: Sequence[Question]) -> list[Example]:
        settings = self.settings
        return self._encode(records, min(settings.train_length or settings.max_length, settings.max_length))

    def _encode(self, records: Sequence[Question], length: int) -> list[Example]:
        vocabulary = self.vocabulary
        room, mask = length - vocabulary.overhead(2), [vocabulary.tokenizer.mask_token_id]
        examples = []
        for record, article in zip(records, vocabulary.encode([r.article for r in records], room), strict=True):
            gap = self._gap(record)
            context = article[: max(room - len(gap.before) - gap.widths[-1] - len(gap.after), 0)]
            inputs = [vocabulary.join(gap.before + mask * width + gap.after, context) for width in gap.widths]
            examples.append(Example(inputs, record.label, gap))
        return examples

    def _evidence(self, examples: Sequence[Example]) -> Tensor:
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
                known.append((rarity(option) if self.settings.frequency_weight else 0.0, *echo))
        states = self.encoder.word_states(all_inputs(examples), read).float()  # [masks, size]
        with full_precision(self.device):
            scores = self._log_probabilities(states, pieces, normalised, len(known))
        return torch.cat([scores[:, None], put(known, self.device, torch.float32)], 1)

    def _scores(self, evidence: Tensor, examples: Sequence[Example]) -> Tensor:
        scores = (evidence * self.own["weights"]).sum(1)
        return by_question(scores, [len(example.detail.options) for example in examples])

    def outputs(self, examples: Sequence[Example]) -> Tensor:
        return self._scores(self._evidence(examples), examples)

    def fit(self, examples: Sequence[Example]) -> None:
        if not self.settings.features or self.restored:
            return
        sample = first_fit.spread(examples, self.settings.first_fit)

        def by_example(batch: list[Example]) -> Sequence[Tensor]:
            return self._evidence(batch).split([len(example.detail.options) for example in batch])

        with console.Meter("Fitting the features", len(sample), "questions") as meter:
            found = self.in_batches(sample, [example.size for example in sample], by_example, 32, meter.advance)
        evidence = torch.cat(found).to(self.device)
        first_fit.minimise(
            self.own["weights"], lambda: self.option_losses(self._scores(evidence, sample), sample), _RIDGE
        )

    def _log_probabilities(
        self, states: Tensor, pieces: list[tuple[int, int, int]], normalised: list[int], options: int
    ) -> Tensor:
        decoder = self.encoder.model.get_output_embeddings()
        option, mask, token = put(pieces, self.device).unbind(1)
        logits = (states.index_select(0, mask) * look_up(decoder, token)).sum(1)
        if decoder.bias is not None:
            logits = logits + decoder.bias.index_select(0, token)
        if normalised:
            rows = put(normalised, self.device)
            totals = decoder(states.index_select(0, rows)).logsumexp(1)
            logits = logits - states.new_zeros(len(states)).index_copy(0, rows, totals).index_select(0, mask)
        return logits.new_zeros(options).index_add(0, option, logits)
