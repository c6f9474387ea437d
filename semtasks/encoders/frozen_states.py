"""What the frozen layers make of each training input. It never changes, so it is kept while memory allows."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from semtasks.encoders.tokens import Tokens


class FrozenStates:
    def __init__(self, room: int) -> None:
        """`room` is in bytes. The first inputs to come keep their place, since each epoch needs all of them once."""
        self._room = room
        self._known: dict[bytes, Tensor] = {}

    @property
    def full(self) -> bool:
        return self._room <= 0

    def close(self) -> None:
        """Keep what is known, and add nothing."""
        self._room = 0

    def lacks(self, inputs: Sequence[Tokens]) -> bool:
        return any(tokens.key not in self._known for tokens in inputs)

    def __call__(self, inputs: Sequence[Tokens], compute: Callable[[Sequence[Tokens]], Tensor]) -> Tensor:
        """The inputs' states end to end: [tokens, hidden]. `compute` gives those of the ones that are new."""
        keys = [tokens.key for tokens in inputs]
        new = {key: tokens for key, tokens in zip(keys, inputs, strict=True) if key not in self._known}
        found: dict[bytes, Tensor] = {}
        if new:
            lengths = [len(tokens.ids) for tokens in new.values()]
            states = compute(list(new.values()))
            found = dict(zip(new, states[: sum(lengths)].split(lengths), strict=True))
            if not self.full:
                self._known |= found
                self._room -= states.nbytes
        return torch.cat([found[key] if key in found else self._known[key] for key in keys])
