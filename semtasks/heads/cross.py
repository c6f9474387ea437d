"""The second paper's model (Nai et al., 2022): both articles in one input, scored from its first token."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from semtasks.data.records import ASPECTS, Pair
from semtasks.encoders.tokens import head_and_tail, share_longest_first
from semtasks.heads.base import Example, Exported, all_inputs
from semtasks.heads.similarity import SimilarityHead
from semtasks.run.settings import PairSettings


class CrossHead(SimilarityHead[None]):
    settings_type = PairSettings
    advice = 'Try more data or `epochs`, a higher `lr`, or `recipe="fast"`, whose bi head works at once.'
    export_formats = ("sentence-transformers", "onnx")

    def prepare(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self.check_tail(articles=2)

    def build(self) -> PreTrainedModel:
        config = self.configuration
        if not (config.problem_type == "regression" and config.num_labels in (1, 1 + len(ASPECTS))):  # not trained yet
            config.num_labels, config.problem_type = self.width, "regression"
        if hasattr(config, "classifier_pooling"):
            config.classifier_pooling = "cls"
        model, new = self.source.model(transformers.AutoModelForSequenceClassification, config)
        name, last = _last_layer(model)
        self._new_bias = f"{name}.bias" if f"{name}.bias" in new else None
        if last.out_features != self.width:
            # Overall keeps its trained weights. The other scores rise and fall with it, so new ones start from those.
            last.weight, last.bias = (
                nn.Parameter(value[[0] * self.width].detach()) for value in (last.weight, last.bias)
            )
            last.out_features = model.config.num_labels = self.width
        return model

    def fit(self, examples: Sequence[Example[None]]) -> None:
        super().fit(examples)
        if self._new_bias:
            # From zero, the first steps would be spent bending the encoder towards the mean score.
            with torch.no_grad():
                mean = np.mean([example.target[0] for example in examples])
                self.encoder.model.get_parameter(self._new_bias).fill_(float(mean))

    def encode(self, records: Sequence[Pair]) -> list[Example[None]]:
        room, tail = self.settings.max_length - self.vocabulary.overhead(2), self.settings.tail
        articles = self.vocabulary.encode(
            [self.settings.text(side) for record in records for side in (record.first, record.second)]
        )
        examples = []
        for record, first, second in zip(records, articles[::2], articles[1::2], strict=True):
            lengths = share_longest_first(len(first), len(second), room)
            both = self.vocabulary.join(head_and_tail(first, lengths[0], tail), head_and_tail(second, lengths[1], tail))
            examples.append(Example([both], self.target(record), None))
        return examples

    def outputs(self, examples: Sequence[Example[None]]) -> Tensor:
        return self.encoder.classify(all_inputs(examples))

    def export(self, folder: Path) -> Exported:
        model, scale = self.encoder.model, self.settings.score_scale
        last, stretch = _last_layer(model)[1], (scale.far - scale.close) / 3
        last.weight, last.bias = map(
            nn.Parameter, (last.weight[:1] * stretch, (last.bias[:1] - 1) * stretch + scale.close)
        )
        model.config.num_labels = last.out_features = 1
        # Without this, CrossEncoder would put a sigmoid on the score.
        model.config.sentence_transformers = {"activation_fn": "torch.nn.modules.linear.Identity"}
        self.save_stock(folder)
        low, high = sorted((scale.far, scale.close))
        return self.exported("scores", [f"Scores are not clipped to the scale, {low:g} to {high:g}."])


def _last_layer(model: PreTrainedModel) -> tuple[str, nn.Linear]:
    """Some architectures, XLM-R among them, list their classifier before their encoder."""
    encoder = set(model.base_model.modules())
    outside = [(name, layer) for name, layer in model.named_modules() if layer not in encoder]
    return [(name, layer) for name, layer in outside if isinstance(layer, nn.Linear)][-1]
