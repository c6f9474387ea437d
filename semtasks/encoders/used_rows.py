"""Training only the embeddings of tokens that occur in the training data.

Adam never moves a row whose gradient is always zero, so without weight decay this changes no result. It spares
the gradient, both moments and the update of the other rows: most of a multilingual vocabulary.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn


def _make_dense(weight: Any) -> None:
    weight.grad = weight.grad.to_dense()


def look_up(table: Any, ids: Tensor) -> Tensor:
    """Rows of an embedding, or of a vocabulary matrix that may be the same weights.

    On a CPU, each use would fill a gradient as large as the table. Sparse ones are summed, and made dense once.
    """
    if type(table) not in (nn.Embedding, nn.Linear):
        return table(ids)
    weight = table.weight
    sparse = weight.device.type == "cpu" and weight.requires_grad
    if sparse and not hasattr(weight, "dense_again"):
        weight.dense_again = weight.register_post_accumulate_grad_hook(_make_dense)
    return nn.functional.embedding(ids, weight, getattr(table, "padding_idx", None), sparse=sparse)


class UsedRows(nn.Module):
    slots: Tensor
    ids: Tensor

    def __init__(self, table: nn.Embedding, ids: Iterable[int]) -> None:
        super().__init__()
        device = table.weight.device
        used = torch.tensor(sorted(set(ids) - {table.padding_idx}), device=device)
        slots = torch.full((table.num_embeddings,), -1, device=device)
        slots[used] = torch.arange(len(used), device=device)
        self.register_buffer("ids", used, persistent=False)
        self.register_buffer("slots", slots, persistent=False)
        self.table = table.requires_grad_(False)
        self.rows = nn.Parameter(table.weight[used])

    def forward(self, ids: Tensor) -> Tensor:
        slots = self.slots[ids]
        trained = nn.functional.embedding(slots.clamp(min=0), self.rows)
        return torch.where(slots[..., None] >= 0, trained, self.table(ids))


@contextmanager
def only_used_rows(model: Any, ids: Iterable[int]) -> Iterator[None]:
    table = model.get_input_embeddings()
    # A vocabulary matrix on the output side shares these weights, and there every row can get a gradient.
    if type(table) is not nn.Embedding or not table.weight.requires_grad or model.get_output_embeddings():
        yield
        return
    compact = UsedRows(table, ids)
    model.set_input_embeddings(compact)
    try:
        yield
    finally:
        with torch.no_grad():
            table.weight[compact.ids] = compact.rows
        model.set_input_embeddings(table.requires_grad_(True))
