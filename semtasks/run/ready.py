"""The ready models: runs inside the package, which hold only what training added to a checkpoint on the hub."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

FOLDER = Path(__file__).parent.parent / "ready"
NAMES = {"news": "news-1", "news-2": "news-1", "news-1": "news-1"}
"""The run behind each name. A published run never changes, and the plain name means the newest version."""
STORY_FOLDER = FOLDER
STORY_NAMES = {"stories": "stories-1", "stories-1": "stories-1"}
"""The run of `train-stories` behind each name."""
WORDS = STORY_FOLDER / "stories-1" / "words.safetensors"
"""The commonest words of each language. Indexes store their rarities, so every story model shares this table."""


def folder(name: str = "news") -> Path:
    return FOLDER / NAMES[name]


class Base(BaseModel):
    """In a ready model's `model` folder, in place of the weights."""

    format_version: int = 1
    checkpoint: str
    revision: str

    @classmethod
    def of(cls, model: Path) -> Self | None:
        path = model / "base.json"
        return cls.model_validate_json(path.read_bytes()) if path.is_file() else None

    def write(self, model: Path) -> None:
        (model / "base.json").write_text(self.model_dump_json(indent=2) + "\n", "utf-8")
