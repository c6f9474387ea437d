"""Two requests to glibc's allocator. Elsewhere they do nothing."""

import ctypes
import sys

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """For the rest of the process. Faulting each freed activation in again can take a sixth of a pass."""
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_MMAP_MAX, 0)


def release_freed_memory() -> None:
    """Once, changing no setting. The holes that loading leaves behind would otherwise count as memory in use."""
    if trim := getattr(_LIBC, "malloc_trim", None):
        trim(0)
