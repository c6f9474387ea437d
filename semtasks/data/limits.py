"""Bounds on input, far above real use, so that a wrong or hostile file is refused quickly."""

from pathlib import Path

from semtasks.errors import InputError

MIB = 2**20
ROW_SIZE = 16 * MIB
ENCODING_HEAD = 2 * MIB
NESTING = 64
OPTIONS = 1000
PAGE_SIZE = 8 * MIB
PAGE_TAGS = 100_000
FEED_SIZE = 32 * MIB
MARKUP_NESTING = 250  # lxml silently drops what lies below 255
_EXPANSION_FLOOR = 256 * MIB
_EXPANSION_RATIO = 200
ROW_TOO_LONG = f"the row is over the limit of {ROW_SIZE // MIB} MiB; check the line ends and quotes"


def check_expansion(path: Path, size: int) -> None:
    """Refuse a compressed file that unpacks to `size` bytes, if that is beyond what text compresses to."""
    if size > _EXPANSION_FLOOR and size > _EXPANSION_RATIO * path.stat().st_size:
        raise InputError(
            f"{path}: it unpacks to over {_EXPANSION_FLOOR // MIB} MiB and {_EXPANSION_RATIO} times its size, "
            "which is the limit; if that is right, save it as uncompressed CSV or JSONL"
        )
