"""An index's single values: its model, its counters, and what is derived from all its articles together."""

import io
import json
from dataclasses import asdict, dataclass
from typing import Generic, TypeVar

import numpy as np

from semtasks.stories.grouping.scorer import THRESHOLD
from semtasks.stories.store.database import Database

SCHEMA = "CREATE TABLE settings (name TEXT PRIMARY KEY, value)"
T = TypeVar("T")


@dataclass(frozen=True)
class Encoder:
    """The model that makes an index's vectors."""

    name: str
    """A ready run, a folder's whole path, or a name on the hub."""
    ready: bool
    identity: str


class _Value(Generic[T]):
    """An attribute that is a row of the table."""

    def __init__(self, default: T) -> None:
        self._default = default

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name.removeprefix("_")

    def __get__(self, settings: "Settings", _: type) -> T:
        stored: T | None = settings.database.value("SELECT value FROM settings WHERE name = ?", self._name)
        return self._default if stored is None else stored

    def __set__(self, settings: "Settings", value: T) -> None:
        settings.database.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", self._name, value)


class Settings:
    uuid = _Value("")
    """Tells this index's stories from another's, outside it."""
    addition = _Value(0)
    """The number of the last addition that brought an article."""
    revision = _Value(0)
    """Rises with each change of the articles or of how they are read."""
    scorer = _Value(b"")
    threshold = _Value(THRESHOLD)
    statistics = _Value(b"")
    _encoder = _Value("")
    _references = _Value(b"")

    def __init__(self, database: Database) -> None:
        self.database = database

    @property
    def is_built(self) -> bool:
        return bool(self._references)

    @property
    def encoder(self) -> Encoder | None:
        """None until a model has been named or needed."""
        return self.chosen_encoder if self._encoder else None

    @encoder.setter
    def encoder(self, encoder: Encoder) -> None:
        self._encoder = json.dumps(asdict(encoder))

    @property
    def chosen_encoder(self) -> Encoder:
        """Of an index that is built."""
        return Encoder(**json.loads(self._encoder))

    @property
    def references(self) -> dict[str, np.ndarray]:
        """The vectors of the texts that calibrate the encoder, by their kind."""
        return dict(np.load(io.BytesIO(self._references)))

    @references.setter
    def references(self, vectors: dict[str, np.ndarray]) -> None:
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **vectors)
        self._references = file.getvalue()
