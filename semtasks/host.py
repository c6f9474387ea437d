"""Leaving the program that calls semtasks as it was."""

import gc
import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def undisturbed() -> Iterator[None]:
    """Merely importing the libraries adds warning filters and draws from `random`. This undoes both."""
    with _ONE_AT_A_TIME, warnings.catch_warnings():
        state = random.getstate()
        try:
            yield
        finally:
            random.setstate(state)


@contextmanager
def collecting_no_garbage() -> Iterator[None]:
    """While libraries or a vocabulary load. They make a million objects, which Python would search again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # unless the program froze objects of its own, which would thaw
            # This makes them all old at once, where they would be searched on the way through each generation.
            gc.freeze()
            gc.unfreeze()
        if enabled:
            gc.enable()
