"""Signals that ask a run to stop. They are noted, so that it can save first."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class StopRequest:
    def __init__(self) -> None:
        self._received: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self._received)

    def _note(self, number: int, _: object) -> None:
        # Only a person's second Ctrl-C means "now": a scheduler and its launcher each send their own SIGTERM.
        if number == signal.SIGINT and number in self._received:
            raise KeyboardInterrupt
        self._received.add(number)

    @contextmanager
    def listening(self) -> Iterator[None]:
        numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else []
        # Under nohup, a hang-up must go on meaning nothing.
        numbers = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
        previous = [signal.signal(number, self._note) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, previous, strict=True):
                signal.signal(number, handler)
