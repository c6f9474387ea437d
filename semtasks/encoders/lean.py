"""The forward pass of BERT and its relatives, on transformers' own weights, without the wasted work.

Tokens of all inputs lie end to end, so no layer computes padding, and the last layer computes only the
positions that are read.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from semtasks.encoders.devices import put
from semtasks.encoders.dropout import dropout
from semtasks.encoders.pretrained import OFFSET_POSITIONS
from semtasks.encoders.tokens import Tokens
from semtasks.encoders.used_rows import look_up

Positions = Sequence[Sequence[int]]
"""For each input, the positions whose final state is wanted."""
Attention = Callable[[Tensor, Tensor, Tensor, float], Tensor]
"""Queries, keys and values as [tokens, heads, size], and a dropout rate, to the same shape as the queries."""


def fits(config: Any) -> bool:
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta", "camembert", "electra")
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") in ("absolute", None)
    )


def one_by_one(queries: list[int], keys: list[int]) -> Attention:
    """For a CPU: one input's attention matrix fits the cache, and needs no mask."""

    def attend(query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        outputs = []
        for parts in zip(query.split(queries), key.split(keys), value.split(keys), strict=True):
            q, k, v = (part.transpose(0, 1) for part in parts)  # [heads, tokens, size]
            if rate:
                mixed = dropout(((q * q.shape[-1] ** -0.5) @ k.mT).softmax(-1), rate, True) @ v
            else:
                mixed = scaled_dot_product_attention(q[None], k[None], v[None])[0]
            outputs.append(mixed.transpose(0, 1))
        return torch.cat(outputs)

    return attend


def all_at_once(queries: list[int], keys: list[int], device: torch.device) -> Attention:
    """For a GPU: pad for one fused kernel. The indexes come from the host, which so never waits."""
    query_mask, key_mask = (np.arange(max(sizes)) < np.array(sizes)[:, None] for sizes in (queries, keys))
    query_slots, key_slots = (put(np.flatnonzero(mask), device) for mask in (query_mask, key_mask))
    allowed = None if key_mask.all() else put(key_mask, device, torch.bool)[:, None, None]

    def padded(packed: Tensor, slots: Tensor, shape: tuple[int, ...]) -> Tensor:
        if len(packed) < shape[0] * shape[1]:
            packed = packed.new_zeros(shape[0] * shape[1], *packed.shape[1:]).index_copy(0, slots, packed)
        return packed.unflatten(0, shape).transpose(1, 2)  # [inputs, heads, tokens, size]

    def attend(query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        k, v = (padded(part, key_slots, key_mask.shape) for part in (key, value))
        mixed = scaled_dot_product_attention(padded(query, query_slots, query_mask.shape), k, v, allowed, rate)
        return mixed.transpose(1, 2).flatten(0, 1).index_select(0, query_slots)

    return attend


def after_attention(layer: Any, mixed: Tensor, states: Tensor) -> Tensor:
    """The part of a layer that treats each token alone, and so compiles once for any batch."""
    merge, output, training = layer.attention.output, layer.output, layer.training
    states = merge.LayerNorm(dropout(merge.dense(mixed), merge.dropout.p, training) + states)
    return output.LayerNorm(dropout(output.dense(layer.intermediate(states)), output.dropout.p, training) + states)


def _layer(layer: Any, states: Tensor, wanted: Tensor, rest: Callable[..., Tensor], attend: Attention) -> Tensor:
    """New states for `wanted` [read, hidden], which are some or all of `states` [tokens, hidden]."""
    own = layer.attention.self
    heads, rate = (own.num_attention_heads, -1), own.dropout.p if layer.training else 0.0
    query, key, value = (part.unflatten(1, heads) for part in (own.query(wanted), own.key(states), own.value(states)))
    return rest(layer, attend(query, key, value, rate).flatten(1), wanted)


def _few_queries(
    layer: Any, states: Tensor, wanted: Tensor, rest: Callable[..., Tensor], sizes: tuple[list[int], list[int]]
) -> Tensor:
    """`_layer` where few positions are wanted, with no key or value computed for any token.

    q . (K x) = (K'q) . x and sum p (V x) = V sum p x, so both matrices are applied to the queries' side instead.
    """
    own = layer.attention.self
    heads, rate = (own.num_attention_heads, -1), own.dropout.p if layer.training else 0.0
    query = own.query(wanted).unflatten(1, heads) * own.attention_head_size**-0.5
    probes = torch.einsum("qhs,hsd->qhd", query, own.key.weight.unflatten(0, heads))
    offsets = (query * own.key.bias.unflatten(0, heads)).sum(-1, keepdim=True)
    means, totals = [], []
    for probe, offset, tokens in zip(
        probes.split(sizes[0]), offsets.split(sizes[0]), states.split(sizes[1]), strict=True
    ):
        weights = dropout((probe @ tokens.T + offset).softmax(-1), rate, True)  # [queries, heads, tokens]
        means.append(weights @ tokens)
        totals.append(weights.sum(-1, keepdim=True))
    mixed = torch.einsum("qhd,hsd->qhs", torch.cat(means), own.value.weight.unflatten(0, heads))
    return rest(layer, (mixed + torch.cat(totals) * own.value.bias.unflatten(0, heads)).flatten(1), wanted)


def forward(
    base: Any,
    inputs: Sequence[Tokens],
    read: Positions | None,
    *,
    recompute: bool = False,
    rest: Callable[..., Tensor] = after_attention,
) -> Tensor:
    """The final states at `read`, or of every token: [positions, hidden]."""
    device, embeddings = base.device, base.embeddings
    lengths = [len(tokens.ids) for tokens in inputs]
    first = base.config.pad_token_id + 1 if base.config.model_type in OFFSET_POSITIONS else 0
    ids, types = (put(np.concatenate(column), device) for column in zip(*inputs, strict=True))
    positions = put(np.concatenate([np.arange(first, first + length) for length in lengths]), device)
    states = look_up(embeddings.word_embeddings, ids) + embeddings.token_type_embeddings(types)
    states = embeddings.LayerNorm(states + embeddings.position_embeddings(positions))
    states = dropout(states, embeddings.dropout.p, base.training)
    if hasattr(base, "embeddings_project"):
        states = base.embeddings_project(states)

    def attention(queries: list[int]) -> Attention:
        return one_by_one(queries, lengths) if device.type == "cpu" else all_at_once(queries, lengths, device)

    compute = partial(_layer, attend=attention(lengths))
    for layer in base.encoder.layer:
        wanted = states
        if read is not None and layer is base.encoder.layer[-1]:
            starts = itertools.accumulate(lengths, initial=0)
            flat = [start + at for start, places in zip(starts, read, strict=False) for at in places]
            wanted, queries = states.index_select(0, put(flat, device)), [len(places) for places in read]
            if device.type == "cpu" and isinstance(layer.attention.self.key, nn.Linear):  # not in 8 bits
                compute = partial(_few_queries, sizes=(queries, lengths))
            else:
                compute = partial(_layer, attend=attention(queries))
        if recompute and torch.is_grad_enabled():
            states = checkpoint(compute, layer, states, wanted, rest, use_reentrant=False)
        else:
            states = compute(layer, states, wanted, rest)
    return states
