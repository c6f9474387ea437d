"""Sharing a command's work among the processes that a launcher started. Alone, a process needs no torch for this."""

import atexit
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from semtasks.errors import SemtasksError

if TYPE_CHECKING:
    from torch import Tensor

T = TypeVar("T")
_LOST = "another process of this job failed or was stopped; its own message gives the cause"
_FAILURES_MEET_S = 5


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.count]

    def gather(self, mine: list[T]) -> list[T]:
        """Every process's items, on every process. Nothing is padded, so nothing is counted twice."""
        if self.count == 1:
            return mine

        from torch import distributed

        everyone: list[list[T]] = [[] for _ in range(self.count)]
        distributed.all_gather_object(everyone, mine)
        return [item for part in everyone for item in part]

    def mean(self, value: "Tensor") -> "Tensor":
        """In place, and on its device, so that no host waits for a GPU."""
        if self.count > 1:
            from torch import distributed

            distributed.all_reduce(value.div_(self.count))
        return value

    def wait(self) -> None:
        self.gather([])


ALONE = Processes()


class _Group:
    """torch's process group. It lasts as long as the program, which may run one command after another."""

    def __init__(self) -> None:
        self.commands = 0
        self.broken = False

    def join(self, processes: Processes) -> None:
        import torch

        if self.broken:
            raise SemtasksError(_LOST)
        self.commands += 1
        if torch.cuda.is_available():
            # Without this variable, accelerate would train a copy in each process and never average them.
            os.environ.setdefault("LOCAL_RANK", str(processes.rank % torch.cuda.device_count()))
        if not torch.distributed.is_initialized():
            # What the hosts tell each other goes by gloo, which waits for no GPU and notices a lost peer at once.
            nccl = torch.cuda.is_available() and torch.distributed.is_nccl_available()
            torch.distributed.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
            atexit.register(self._leave)

    def fail(self, processes: Processes) -> None:
        """The group stays usable only if every process failed here, so that none waits in a collective."""
        from torch import distributed

        self.broken = True
        with suppress(RuntimeError):
            store = distributed.distributed_c10d._get_default_store()
            keys = [f"semtasks/{self.commands}/failed/{rank}" for rank in range(processes.count)]
            store.set(keys[processes.rank], "")
            store.wait(keys, timedelta(seconds=_FAILURES_MEET_S))
            self.broken = False

    def _leave(self) -> None:
        from torch import distributed

        # Under NCCL, leaving politely would wait for peers that are themselves waiting for this process.
        if not self.broken and distributed.is_initialized():
            distributed.destroy_process_group()


_GROUP = _Group()


@contextmanager
def joined() -> Iterator[Processes]:
    """Around all of a command that can fail, so that the other processes learn of it and do not wait for good."""
    processes = Processes(int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)))
    if processes.count == 1:
        yield ALONE
        return
    _GROUP.join(processes)
    try:
        yield processes
    except BaseException as error:
        if isinstance(error, RuntimeError) and any(
            word in str(error) for word in ("gloo", "by peer", "remote process")
        ):
            _GROUP.broken = True
            raise SemtasksError(_LOST) from error
        _GROUP.fail(processes)
        raise
