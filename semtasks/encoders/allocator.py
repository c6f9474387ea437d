"""Two requests to glibc's allocator. Elsewhere they do nothing."""

import ctypes
import sys

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4
_WORTH_RELEASING = 2**19


def keep_freed_memory() -> None:
    """For the rest of the process. Faulting each freed activation in again can take a sixth of a pass."""
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_MMAP_MAX, 0)


def release_freed_memory(freed: int = _WORTH_RELEASING) -> None:
    """Once, changing no setting. The holes that loading leaves behind would otherwise count as memory in use.

    It walks the whole heap, which a few `freed` bytes are not worth.
    """
    if freed >= _WORTH_RELEASING and (trim := getattr(_LIBC, "malloc_trim", None)):
        trim(0)
