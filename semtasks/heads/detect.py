"""Put each option in the gap, and ask ELECTRA's discriminator how original it looks, as the team PINGAN did.

score(option) = -mean_j logit(piece_j was replaced)
"""

from collections.abc import Sequence
from types import MappingProxyType

import transformers
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from semtasks.data.records import Question
from semtasks.errors import InputError
from semtasks.heads.base import Example, all_inputs
from semtasks.heads.choice import by_question
from semtasks.heads.gap import GapHead
from semtasks.run.settings import QuestionSettings

Options = Example[list[range]]
"""Its detail is where each option stands in its input."""


class DetectHead(GapHead[list[range]]):
    settings_type = QuestionSettings
    untrained = MappingProxyType({})

    def prepare(self, tokenizer: PreTrainedTokenizerFast) -> None:
        if self.configuration.model_type != "electra":
            raise self._no_discriminator()

    def _no_discriminator(self) -> InputError:
        return InputError(
            f'{self.settings.model} is not an ELECTRA discriminator, which this head needs; give `model="electra"`'
        )

    def build(self) -> PreTrainedModel:
        model, missing = self.source.model(transformers.AutoModelForPreTraining, self.configuration)
        if missing:
            raise self._no_discriminator()
        return model

    def encode(self, records: Sequence[Question]) -> list[Options]:
        vocabulary, length, examples = self.vocabulary, self.settings.max_length, []
        room = length - vocabulary.overhead(2)
        for record, article in zip(records, vocabulary.encode([r.article for r in records], room), strict=True):
            before, after, options = self.parts(record, length)
            context = article[: room - len(before) - max(map(len, options)) - len(after)]
            inputs = [vocabulary.join(before + option + after, context) for option in options]
            start = vocabulary.offset + len(before)
            examples.append(Example(inputs, self.target(record), [range(start, start + len(o)) for o in options]))
        return examples

    def outputs(self, examples: Sequence[Options]) -> Tensor:
        read = [places for example in examples for places in example.detail]
        states = self.encoder.states(all_inputs(examples), read)  # [all options' pieces, hidden]
        replaced = self.encoder.model.get_submodule("discriminator_predictions")(states)
        owners = self.encoder.tensor([option for option, places in enumerate(read) for _ in places])
        means = replaced.new_zeros(len(read)).index_add(0, owners, replaced) / self.floats(list(map(len, read)))
        return by_question(-means, [len(example.inputs) for example in examples])
