"""How a run is carried out, as opposed to what it computes."""

from collections.abc import Sequence
from dataclasses import dataclass

from semtasks.errors import InputError


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """Each field is the command-line flag of the same name. They may change when a run is resumed."""

    accumulate: int | None = None
    gradient_checkpointing: bool = False
    compile: bool = False
    checkpoint_minutes: float = 10.0
    report_to: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.accumulate is not None and self.accumulate < 1:
            raise InputError("`accumulate` must be 1 or more")
        if not self.checkpoint_minutes >= 0:
            raise InputError("`checkpoint_minutes` must be 0 or more")
