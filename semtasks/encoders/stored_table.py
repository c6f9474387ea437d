"""A vocabulary's embeddings in the precision that they were stored in. They are most of a multilingual model."""

from torch import Tensor, nn


class StoredTable(nn.Module):
    """Converts only the rows that are looked up, which gives the very numbers of a float32 table. It does not train."""

    weight: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight)  # transformers takes a model's precision from its first parameter

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.weight).float()
