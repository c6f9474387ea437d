"""The rows that a run has trained on, remembered by hash, so that no score counts them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, field_serializer

from semtasks.data.records import OFFICIAL_PAIR_ID, Question, Record, article_hash
from semtasks.data.writing import write_text
from semtasks.errors import InputError, first_problem


def row_hashes(record: Record) -> set[str]:
    """Two rows that share one are the same, whatever their labels, titles, languages, spacing and order of parts.

    A back-translation is also the row that it was made from. Runs store these: they must not change.
    """
    if isinstance(record, Question):
        asked = [article_hash(record.question), *sorted(map(article_hash, record.options))]
        versions = [[article, *asked] for article in (article_hash(record.article), *record.sources)]
    else:
        texts = [side.text or side.title for side in (record.first, record.second)]
        # An official id names both articles, which finds a pair that was crawled twice with other text.
        official = OFFICIAL_PAIR_ID.fullmatch(record.id)
        pairs = ([article_hash(text) for text in texts if text], record.sources, official.groups() if official else ())
        versions = [sorted(pair) for pair in pairs if len(pair) == 2]
    return {hashlib.sha256(json.dumps(version).encode()).hexdigest()[:16] for version in versions}


class TrainedRows(BaseModel):
    """`record in rows` says whether a model has seen that row's label."""

    format_version: Literal[1] = 1
    hashes: frozenset[str] = frozenset()

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        return cls(hashes=frozenset(found for record in records for found in row_hashes(record)))

    def __contains__(self, record: Record) -> bool:
        return bool(self.hashes) and not self.hashes.isdisjoint(row_hashes(record))

    def __or__(self, other: "TrainedRows") -> "TrainedRows":
        return TrainedRows(hashes=self.hashes | other.hashes)

    @field_serializer("hashes")
    def _sorted(self, hashes: frozenset[str]) -> list[str]:
        return sorted(hashes)

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json() + "\n")

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None for a run that is older than this file."""
        try:
            return cls.model_validate_json(path.read_bytes()) if path.is_file() else None
        except ValidationError as error:
            raise InputError(f"{path} is damaged or from a later semtasks ({first_problem(error)})") from None
