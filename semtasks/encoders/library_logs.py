"""Stopping the libraries' bars, needless messages and telemetry, and then leaving them as they were."""

import logging
import os
import re
import threading
import warnings
from contextlib import AbstractContextManager, ExitStack

import huggingface_hub.constants
import huggingface_hub.utils
import transformers

from semtasks import console

_LOGGERS = ("transformers", "huggingface_hub", "accelerate.utils.other")
# Messages about what semtasks checks, handles or reports by itself. Any other is shown.
_ANSWERED = re.compile(
    "(?s).*?(?:"
    "LOAD REPORT|The tied weights mapping"  # missing and unused weights: see Pretrained.model
    "|Both `max_new_tokens`"  # a translation's limit follows its input
    "|sending unauthenticated requests"  # public models need no token
    "|Token indices sequence length"  # long texts are counted, then cut
    "|Recommended: pip install sacremoses"  # opus-mt's tokenizer never calls it
    "|Detected kernel version"  # accelerate's advice on Linux, given for every run
    ")"
)


def _is_shown(record: logging.LogRecord) -> bool:
    return not _ANSWERED.match(record.getMessage())


class _Silence:
    """One for the process, from the first thread's start to the last one's end, so that none undoes another's."""

    def __init__(self) -> None:
        self._lock, self._users, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._stop_telemetry()
                if not os.environ.get("SEMTASKS_DEBUG"):
                    self._hide_messages()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()

    def _stop_telemetry(self) -> None:
        """To describe its caller, the hub's client would ask the hub for a list once a day, even to read its cache."""
        settings = huggingface_hub.constants
        self._undo.callback(setattr, settings, "HF_HUB_DISABLE_TELEMETRY", settings.HF_HUB_DISABLE_TELEMETRY)
        settings.HF_HUB_DISABLE_TELEMETRY = True

    def _hide_messages(self) -> None:
        self._undo.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", _ANSWERED.pattern)
        for name in _LOGGERS:  # a logger's own filter would miss its children's records
            for place in (logger := logging.getLogger(name), *logger.handlers):
                place.addFilter(_is_shown)
                self._undo.callback(place.removeFilter, _is_shown)
        downloads = not huggingface_hub.utils.are_progress_bars_disabled()
        self._undo.callback(_show_bars, transformers.logging.is_progress_bar_enabled(), downloads)
        _show_bars(False, downloads and console.shows_progress() and os.isatty(2))  # a gigabyte deserves its bar


_SILENCE = _Silence()


def quiet() -> AbstractContextManager[None]:
    """Around every call that may reach the hub. SEMTASKS_DEBUG=1 shows all bars and messages."""
    return _SILENCE


def _show_bars(loading: bool, downloads: bool) -> None:
    hub = huggingface_hub.utils
    (transformers.logging.enable_progress_bar if loading else transformers.logging.disable_progress_bar)()
    (hub.enable_progress_bars if downloads else hub.disable_progress_bars)()  # second, since the first sets these too
