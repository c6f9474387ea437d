"""The training rows as token ids, held in a fraction of the memory that lists of numbers would take."""

import pickle
import zlib
from collections.abc import Sequence
from typing import overload

import numpy as np

from semtasks.data.records import Record
from semtasks.encoders.batching import windows
from semtasks.heads.base import Example, Head, all_inputs


class Examples(Sequence[Example]):
    """Each is compressed, which also stores just once an article that stands beside every option."""

    def __init__(self, head: Head, records: Sequence[Record]) -> None:
        self._packed: list[bytes] = []
        self.sizes = np.zeros(len(records), np.int32)
        self.token_ids: set[int] = set()
        for window in windows(records, 64):
            examples = head.encode_for_training(window)
            self.sizes[len(self) : len(self) + len(window)] = [example.size for example in examples]
            self.token_ids.update(*(tokens.ids for tokens in all_inputs(examples)))
            self._packed += [zlib.compress(pickle.dumps(example)) for example in examples]

    def __len__(self) -> int:
        return len(self._packed)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | list[Example]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        return pickle.loads(zlib.decompress(self._packed[index]))
