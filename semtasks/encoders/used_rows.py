"""Training only the embeddings of tokens that occur in the training data.

Adam never moves a row whose gradient is always zero, so without weight decay this changes no result. It spares
the gradient, both moments and the update of the other rows: most of a multilingual vocabulary.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel


def _make_dense(weight: Tensor) -> None:
    if weight.grad is not None:
        weight.grad = weight.grad.to_dense()


def _rows(weight: Tensor, ids: Tensor, padding: int | None) -> Tensor:
    """On a CPU, each use would fill a gradient as large as the table. Sparse ones are summed, and made dense once."""
    sparse = weight.device.type == "cpu" and weight.requires_grad and torch.is_grad_enabled()
    if sparse and "dense_again" not in vars(weight):
        vars(weight)["dense_again"] = weight.register_post_accumulate_grad_hook(_make_dense)
    return nn.functional.embedding(ids, weight, padding, sparse=sparse)


def look_up(table: nn.Module, ids: Tensor) -> Tensor:
    """Rows of an embedding, or of a vocabulary matrix that may be the same weights."""
    if type(table) is nn.Embedding or type(table) is nn.Linear:
        return _rows(table.weight, ids, getattr(table, "padding_idx", None))
    return table(ids)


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
        trained = _rows(self.rows, slots.clamp(min=0), None)
        return torch.where(slots[..., None] >= 0, trained, self.table(ids))


@contextmanager
def only_used_rows(model: PreTrainedModel, ids: Iterable[int]) -> Iterator[None]:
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
