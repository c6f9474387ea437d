"""ModernBERT, which Granite R2 is built on: rotary positions, gated layers, and a window in most of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel

from semtasks.encoders.adapter import Adapter
from semtasks.encoders.attention import Attention, Layout
from semtasks.encoders.dropout import dropout
from semtasks.encoders.kernels import linear
from semtasks.encoders.tokens import Tokens
from semtasks.encoders.used_rows import look_up

if TYPE_CHECKING:
    from transformers.models.modernbert.modeling_modernbert import ModernBertEncoderLayer, ModernBertModel


class ModernBert(Adapter["ModernBertEncoderLayer"]):
    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__(model)
        self._base = cast("ModernBertModel", model.base_model)
        self.layers = cast("list[ModernBertEncoderLayer]", list(self._base.layers))
        self._angles: WeakKeyDictionary[Layout, dict[str, tuple[Tensor, Tensor]]] = WeakKeyDictionary()

    @staticmethod
    def fits(config: PreTrainedConfig) -> bool:
        return config.model_type == "modernbert"

    def embed(self, inputs: Sequence[Tokens], layout: Layout) -> Tensor:
        tables = self._base.embeddings
        rows = look_up(tables.tok_embeddings, layout.column([tokens.ids for tokens in inputs]))
        return dropout(tables.norm(rows), tables.drop.p, tables.training)

    def window(self, layer: "ModernBertEncoderLayer") -> int | None:
        return self._base.config.sliding_window if layer.attention_type == "sliding_attention" else None

    def attend(self, layer: "ModernBertEncoderLayer", states: Tensor, attention: Attention) -> Tensor:
        own, kind = layer.attn, layer.attention_type
        query, key, value = own.Wqkv(layer.attn_norm(states)).unflatten(1, (3, -1, own.head_dim)).unbind(1)
        query, key = self._turn(attention.select(query), attention.queries, kind), self._turn(key, attention.keys, kind)
        return attention(query, key, value, own.attention_dropout if layer.training else 0.0)

    def _turn(self, vectors: Tensor, layout: Layout, kind: str) -> Tensor:
        """Rotate each [rows, heads, size] vector's two halves against each other, by its position's angles."""
        known = self._angles.setdefault(layout, {})
        if kind not in known:
            like = vectors.new_empty((), dtype=torch.float32)
            cos, sin = (table.transpose(0, 1) for table in self._base.rotary_emb(like, layout.position_ids[None], kind))
            first, second = sin.chunk(2, -1)
            known[kind] = cos, torch.cat([-first, second], -1)
        cos, sin = known[kind]
        return (vectors.roll(vectors.shape[2] // 2, 2).float().mul_(sin).addcmul_(vectors, cos)).to(vectors.dtype)

    @staticmethod
    def feed_forward(layer: "ModernBertEncoderLayer", gathered: Tensor, states: Tensor) -> Tensor:
        own, mlp = layer.attn, layer.mlp
        if layer.training and isinstance(own.out_drop, nn.Dropout):
            states = states + dropout(own.Wo(gathered), own.out_drop.p, True)
        else:
            states = linear(own.Wo, gathered, add=states)
        inner, gate = mlp.Wi(layer.mlp_norm(states)).chunk(2, -1)
        gated = mlp.act(inner) * gate if inner.requires_grad else mlp.act(inner).mul_(gate)
        return linear(mlp.Wo, dropout(gated, mlp.drop.p, layer.training), add=states)

    def normalise(self, states: Tensor) -> Tensor:
        return self._base.final_norm(states)

    def classify(self, first: Tensor) -> Tensor:
        part = self.model.get_submodule
        return part("classifier")(part("drop")(part("head")(first)))

    def before_vocabulary(self, states: Tensor) -> Tensor:
        return self.model.get_submodule("head")(states)
