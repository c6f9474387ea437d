"""BERT and the relatives that share its layers: RoBERTa, XLM-R, CamemBERT and ELECTRA."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel

from semtasks.encoders.adapter import Adapter
from semtasks.encoders.attention import Attention, Layout, OneByOne, of_keys, of_queries
from semtasks.encoders.dropout import dropout
from semtasks.encoders.kernels import linear, together
from semtasks.encoders.pretrained import first_position
from semtasks.encoders.tokens import Tokens
from semtasks.encoders.used_rows import look_up

if TYPE_CHECKING:
    from transformers.models.bert.modeling_bert import BertLayer, BertModel, BertOutput, BertSelfOutput


class Bert(Adapter["BertLayer"]):
    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__(model)
        self._base = cast("BertModel", model.base_model)
        self.layers = cast("list[BertLayer]", list(self._base.encoder.layer))
        last = self.layers[-1].attention.self
        # Kept plain for `_few_queries`, whatever form the layer itself is given.
        self._last_key, self._last_value = last.key, last.value

    @staticmethod
    def fits(config: PreTrainedConfig) -> bool:
        return (
            config.model_type in ("bert", "roberta", "xlm-roberta", "camembert", "electra")
            and not getattr(config, "is_decoder", False)
            and getattr(config, "position_embedding_type", "absolute") in ("absolute", None)
        )

    def embed(self, inputs: Sequence[Tokens], layout: Layout) -> Tensor:
        tables = self._base.embeddings
        ids, types = layout.column([t.ids for t in inputs]), layout.column([t.types for t in inputs])
        states = look_up(tables.word_embeddings, ids) + tables.token_type_embeddings(types)
        states = states + tables.position_embeddings(layout.position_ids + first_position(self.model.config))
        states = dropout(tables.LayerNorm(states), tables.dropout.p, tables.training)
        widen = getattr(self._base, "embeddings_project", None)
        return widen(states) if widen else states

    def attend(self, layer: "BertLayer", states: Tensor, attention: Attention) -> Tensor:
        own = layer.attention.self
        heads, rate = (own.num_attention_heads, -1), own.dropout.p if layer.training else 0.0
        if attention.queries is attention.keys:
            query, key, value = together([own.query, own.key, own.value], states)
        elif isinstance(attention, OneByOne):
            return self._few_queries(own.query(attention.select(states)).unflatten(1, heads), states, attention, rate)
        else:
            query, (key, value) = own.query(attention.select(states)), together([own.key, own.value], states)
        return attention(query.unflatten(1, heads), key.unflatten(1, heads), value.unflatten(1, heads), rate)

    def _few_queries(self, query: Tensor, states: Tensor, attention: OneByOne, rate: float) -> Tensor:
        """The last layer's attention, with no key or value computed for any token.

        q . (K x) = (K'q) . x and sum p (V x) = V sum p x, so both matrices are applied to the queries' side instead.
        """
        key, value, heads = self._last_key, self._last_value, query.shape[1:]
        query = query * query.shape[2] ** -0.5
        probes = torch.einsum("qhs,hsd->qhd", query, key.weight.unflatten(0, heads))
        offsets = (query * key.bias.unflatten(0, heads)).sum(-1, keepdim=True)
        runs, means, totals = attention.runs(rate), [], []
        for probe, offset, tokens in zip(
            of_queries(probes, runs), of_queries(offsets, runs), of_keys(states, runs), strict=True
        ):
            scores = probe.flatten(1, 2) @ tokens.mT + offset.flatten(1, 2)  # [inputs, queries * heads, tokens]
            weights = dropout(scores.softmax(-1), rate, True)
            means.append((weights @ tokens).view(-1, *probes.shape[1:]))
            totals.append(weights.sum(-1).view(-1, *offsets.shape[1:]))
        gathered = torch.einsum("qhd,hsd->qhs", torch.cat(means), value.weight.unflatten(0, heads))
        return (gathered + torch.cat(totals) * value.bias.unflatten(0, heads)).flatten(1)

    @staticmethod
    def feed_forward(layer: "BertLayer", gathered: Tensor, states: Tensor) -> Tensor:
        states = _add_and_norm(layer.attention.output, gathered, states)
        inner = linear(layer.intermediate.dense, states, layer.intermediate.intermediate_act_fn)  # [rows, 4 hidden]
        return _add_and_norm(layer.output, inner, states)

    def classify(self, first: Tensor) -> Tensor:
        part, first = self.model.get_submodule, first[:, None]  # these expect a whole sequence
        if pooler := getattr(self._base, "pooler", None):
            return part("classifier")(part("dropout")(pooler(first)))
        return part("classifier")(part("sequence_summary")(first) if hasattr(self.model, "sequence_summary") else first)

    def before_vocabulary(self, states: Tensor) -> Tensor:
        part = self.model.get_submodule
        if hasattr(self.model, "cls"):
            return part("cls.predictions.transform")(states)
        if hasattr(self.model, "lm_head"):
            return part("lm_head.layer_norm")(nn.functional.gelu(part("lm_head.dense")(states)))
        return part("generator_predictions")(states)


def _add_and_norm(block: "BertOutput | BertSelfOutput", values: Tensor, states: Tensor) -> Tensor:
    if block.training and block.dropout.p:
        return block.LayerNorm(dropout(block.dense(values), block.dropout.p, True) + states)
    return block.LayerNorm(linear(block.dense, values, add=states))
