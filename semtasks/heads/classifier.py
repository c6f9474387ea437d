"""The first paper's model (Xie et al., 2021): one pass over [question; option; article] for each option."""

import re
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from semtasks.data.records import PLACEHOLDER, Question
from semtasks.encoders import pretrained
from semtasks.encoders.tokens import Ids
from semtasks.heads.base import Example, all_inputs
from semtasks.heads.choice import ChoiceHead, by_question


def uncertainty_loss(first: Tensor, second: Tensor, log_variances: Tensor) -> Tensor:
    """L1 / (2 s1^2) + L2 / (2 s2^2) + log(s1^2 s2^2), the paper's section 2, after Kendall et al. (2018).

    What is learned is log s^2, which keeps the variances positive.
    """
    weights = (-log_variances).exp() / 2
    return weights[0] * first + weights[1] * second + log_variances.sum()


def complete(question: str, option: str) -> str:
    """The paper's complete question statement."""
    return question.replace(PLACEHOLDER, option) if PLACEHOLDER in question else f"{question} {option}"


class ClassifierHead(ChoiceHead):
    advice = (
        "This head starts from nothing and needs several hundred steps. Try more data or --epochs, another "
        "--seed, or --recipe fast, whose cloze head works at once."
    )

    def extend(self, tokenizer: Any) -> None:
        self._markers = [] if self.settings.markers == "none" else self.settings.markers.split()
        # A marker such as "#" is ordinary text, with a meaning that the model already knows.
        tags = [marker for marker in self._markers if re.fullmatch("<.+>", marker)]
        self._added = tags if self.settings.marker_tokens == "added" else []
        tokenizer.add_tokens(
            [transformers.AddedToken(tag, special=True, normalized=False) for tag in self._added], True
        )

    def build(self) -> Any:
        config = self.configuration
        config.num_labels = 1
        if hasattr(config, "classifier_pooling"):
            config.classifier_pooling = "cls"
        stock = type(config) in transformers.MODEL_FOR_MULTIPLE_CHOICE_MAPPING
        auto = transformers.AutoModelForMultipleChoice if stock else transformers.AutoModelForSequenceClassification
        model, _ = pretrained.load_weights(auto, self.source, config)
        known, needed = model.get_input_embeddings().num_embeddings, len(self.vocabulary.tokenizer)
        if needed > known:
            with pretrained.quiet():
                model.resize_token_embeddings(needed, mean_resizing=False)
            with torch.no_grad():  # new rows start near the average word, and apart from each other
                table = model.get_input_embeddings().weight
                table[known:] += table[:known].mean(0)
        if self.settings.siamese:
            self.own["log_variances"] = nn.Parameter(torch.zeros(2))
        return model

    def _prompts(self, records: Sequence[Question]) -> list[list[Ids]]:
        """For each option: the question, then the option between its markers."""
        encode, tokenizer = self.vocabulary.encode, self.vocabulary.tokenizer
        opening, closing = [
            [tokenizer.convert_tokens_to_ids(marker)] if marker in self._added else encode([f" {marker}"])[0]
            for marker in self._markers
        ] or ([], [])
        questions = encode([record.question for record in records])
        options = iter(encode([f" {option}" for record in records for option in record.options]))
        return [
            [question + opening + next(options) + closing for _ in record.options]
            for record, question in zip(records, questions, strict=True)
        ]

    def check(self, records: Sequence[Question]) -> None:
        overhead = self.vocabulary.overhead(2)
        self.check_lengths(records, [max(map(len, prompts)) + overhead for prompts in self._prompts(records)])

    def encode(self, records: Sequence[Question]) -> list[Example]:
        vocabulary, length = self.vocabulary, self.settings.max_length
        room = length - vocabulary.overhead(2)
        articles = vocabulary.encode([record.article for record in records], room)
        examples = []
        for record, prompts, article in zip(records, self._prompts(records), articles, strict=True):
            inputs = [vocabulary.join(prompt, article[: room - len(prompt)]) for prompt in prompts]
            if self.settings.siamese:
                statements = [complete(record.question, option) for option in record.options]
                inputs += map(vocabulary.join, vocabulary.encode(statements, length - vocabulary.overhead(1)))
            examples.append(Example(inputs, record.label, len(record.options)))
        return examples

    def _scores(self, examples: Sequence[Example]) -> Tensor:
        scores = self.encoder.classify(all_inputs(examples))[:, 0]
        return by_question(scores, [len(example.inputs) for example in examples])

    def outputs(self, examples: Sequence[Example]) -> Tensor:
        return self._scores([Example(example.inputs[: example.detail], None) for example in examples])

    def losses(self, examples: Sequence[Example]) -> Tensor:
        with_article = super().losses(examples)
        if not self.settings.siamese:
            return with_article
        alone = self._scores([Example(example.inputs[example.detail :], None) for example in examples])
        return uncertainty_loss(self.option_losses(alone, examples), with_article, self.own["log_variances"])
