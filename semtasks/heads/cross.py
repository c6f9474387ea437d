"""The second paper's model (Nai et al., 2022): both articles in one input, scored from its first token."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from semtasks.data.records import Pair
from semtasks.encoders import pretrained
from semtasks.encoders.tokens import head_and_tail, share_longest_first
from semtasks.heads.base import Example, all_inputs
from semtasks.heads.similarity import SimilarityHead


class CrossHead(SimilarityHead):
    advice = "Try more data or --epochs, a higher --lr, or --recipe fast, whose bi head works at once."

    def build(self) -> Any:
        config = self.configuration
        config.num_labels, config.problem_type = self.width, "regression"
        if hasattr(config, "classifier_pooling"):
            config.classifier_pooling = "cls"
        model, new = pretrained.load_weights(transformers.AutoModelForSequenceClassification, self.source, config)
        linear = [name for name, module in model.named_modules() if isinstance(module, nn.Linear)]
        self._new_bias = f"{linear[-1]}.bias" if f"{linear[-1]}.bias" in new else None
        return model

    def fit(self, examples: Sequence[Example]) -> None:
        super().fit(examples)
        if self._new_bias:
            # From zero, the first steps would be spent bending the encoder towards the mean score.
            with torch.no_grad():
                mean = np.mean([example.target[0] for example in examples])
                self.encoder.model.get_parameter(self._new_bias).fill_(float(mean))

    def encode(self, records: Sequence[Pair]) -> list[Example]:
        room, tail = self.settings.max_length - self.vocabulary.overhead(2), self.settings.tail
        articles = self.article_ids([article for record in records for article in (record.first, record.second)])
        examples = []
        for record, first, second in zip(records, articles[::2], articles[1::2], strict=True):
            lengths = share_longest_first(len(first), len(second), room)
            both = self.vocabulary.join(head_and_tail(first, lengths[0], tail), head_and_tail(second, lengths[1], tail))
            examples.append(Example([both], self.target(record)))
        return examples

    def outputs(self, examples: Sequence[Example]) -> Tensor:
        return self.encoder.classify(all_inputs(examples))
