"""The first paper's model (Xie et al., 2021): one pass over [question; option; article] for each option."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, cast

import torch
import transformers
from pydantic import field_validator
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from semtasks.data.records import PLACEHOLDER, Question
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.tokens import Ids, Tokens, nearest
from semtasks.heads.base import Example, Exported
from semtasks.heads.choice import ChoiceHead, by_question
from semtasks.run.settings import QuestionSettings

Options = Example[int]
"""Its detail is the number of options. Their inputs come first, and then the siamese branch's."""


class ClassifierSettings(QuestionSettings):
    markers: str = "<e> </e>"
    marker_tokens: Literal["added", "text"] = "added"
    siamese: bool = False

    @field_validator("markers")
    @classmethod
    def _two_markers(cls, value: str) -> str:
        if value.strip().lower() == "none":
            return "none"
        if len(value.split()) != 2:
            raise ValueError("give two markers with a space between them, such as '<e> </e>', or none")
        return " ".join(value.split())


def uncertainty_loss(first: Tensor, second: Tensor, log_variances: Tensor) -> Tensor:
    """L1 / (2 s1^2) + L2 / (2 s2^2) + log(s1^2 s2^2), the paper's section 2, after Kendall et al. (2018).

    What is learned is log s^2, which keeps the variances positive.
    """
    weights = (-log_variances).exp() / 2
    return weights[0] * first + weights[1] * second + log_variances.sum()


def complete(question: str, option: str) -> str:
    """The paper's complete question statement."""
    return question.replace(PLACEHOLDER, option) if PLACEHOLDER in question else f"{question} {option}"


class ClassifierHead(ChoiceHead[int]):
    settings_type = ClassifierSettings
    settings: ClassifierSettings
    advice = (
        "This head starts from nothing and needs several hundred steps. Try more data or `epochs`, another "
        '`seed`, or `recipe="fast"`, whose cloze head works at once.'
    )
    learns_over_int8 = False  # at first, a question's options differ by less than the rounding error
    export_formats = ("onnx",)

    def prepare(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self._markers = [] if self.settings.markers == "none" else self.settings.markers.split()
        # A marker such as "#" is ordinary text, with a meaning that the model already knows.
        tags = [marker for marker in self._markers if re.fullmatch("<.+>", marker)]
        self._added = tags if self.settings.marker_tokens == "added" else []
        tokenizer.add_tokens(
            [transformers.AddedToken(tag, special=True, normalized=False) for tag in self._added], True
        )

    def build(self) -> PreTrainedModel:
        config = self.configuration
        config.num_labels = 1
        if hasattr(config, "classifier_pooling"):
            config.classifier_pooling = "cls"
        stock = type(config) in transformers.MODEL_FOR_MULTIPLE_CHOICE_MAPPING
        auto = transformers.AutoModelForMultipleChoice if stock else transformers.AutoModelForSequenceClassification
        model, _ = self.source.model(auto, config)
        known, needed = cast(nn.Embedding, model.get_input_embeddings()).num_embeddings, len(self.vocabulary.tokenizer)
        if needed > known:
            with quiet():
                model.resize_token_embeddings(needed, mean_resizing=False)
            with torch.no_grad():  # new rows start near the average word, and apart from each other
                table = cast(nn.Embedding, model.get_input_embeddings()).weight
                table[known:] += table[:known].mean(0)
        if self.settings.siamese:
            self.own["log_variances"] = nn.Parameter(torch.zeros(2))
        return model

    def _marked_options(self, records: Sequence[Question]) -> list[list[Ids]]:
        encode, tokenizer = self.vocabulary.encode, self.vocabulary.tokenizer
        opening, closing = [
            [cast(int, tokenizer.convert_tokens_to_ids(marker))] if marker in self._added else encode([f" {marker}"])[0]
            for marker in self._markers
        ] or ([], [])
        options = iter(encode([f" {option}" for record in records for option in record.options]))
        return [[opening + next(options) + closing for _ in record.options] for record in records]

    def _around_gap(self, question: str) -> list[Ids]:
        """What stands before the first gap, the gap, and the rest. A question without one is answered at its end."""
        before, gap, after = question.partition(PLACEHOLDER)
        start = before.rstrip()
        return self.vocabulary.encode([start, before[len(start) :] + gap, after])

    def prompt_lengths(self, records: Sequence[Question]) -> list[tuple[int, int]]:
        questions, lengths = self.vocabulary.encode([record.question for record in records]), []
        for record, question, options in zip(records, questions, self._marked_options(records), strict=True):
            rest = max(map(len, options)) + self.vocabulary.overhead(2)
            lengths.append((rest + len(question), rest + len(self._around_gap(record.question)[1])))
        return lengths

    def _prompts(self, records: Sequence[Question], room: int) -> Iterator[list[Ids]]:
        """For each option: the question, then the option between its markers."""
        questions = self.vocabulary.encode([record.question for record in records])
        for record, question, options in zip(records, questions, self._marked_options(records), strict=True):
            if len(question) > (left := room - max(map(len, options))):
                before, gap, after = self._around_gap(record.question)
                before, after = nearest(before, after, left - len(gap))
                question = before + gap + after
            yield [question + option for option in options]

    def encode(self, records: Sequence[Question]) -> list[Options]:
        vocabulary, length = self.vocabulary, self.settings.max_length
        room = length - vocabulary.overhead(2)
        articles = vocabulary.encode([record.article for record in records], room)
        examples = []
        for record, prompts, article in zip(records, self._prompts(records, room), articles, strict=True):
            inputs = [vocabulary.join(prompt, article[: room - len(prompt)]) for prompt in prompts]
            if self.settings.siamese:
                statements = [complete(record.question, option) for option in record.options]
                inputs += map(vocabulary.join, vocabulary.encode(statements, length - vocabulary.overhead(1)))
            examples.append(Example(inputs, self.target(record), len(record.options)))
        return examples

    def _scores(self, questions: Sequence[Sequence[Tokens]]) -> Tensor:
        scores = self.encoder.classify([tokens for options in questions for tokens in options])[:, 0]
        return by_question(scores, [len(options) for options in questions])

    def outputs(self, examples: Sequence[Options]) -> Tensor:
        return self._scores([example.inputs[: example.detail] for example in examples])

    def losses(self, examples: Sequence[Options]) -> Tensor:
        with_article = super().losses(examples)
        if not self.settings.siamese:
            return with_article
        alone = self._scores([example.inputs[example.detail :] for example in examples])
        return uncertainty_loss(self.option_losses(alone, examples), with_article, self.own["log_variances"])

    def export(self, folder: Path) -> Exported:
        self.save_stock(folder)
        opening, closing = [
            (marker if marker in self._added else f" {marker}").replace("{", "{{").replace("}", "}}")
            for marker in self._markers
        ] or ("", "")
        reordering = ["The article's sentences are not re-ranked; `semtasks rerank` does that."] * self.settings.rerank
        return Exported("logits", f"{{question}}{opening} {{option}}{closing}", reordering)
