"""What a user can say about a data file that the file does not say itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, get_args

from semtasks.errors import InputError, listing, quote

PathName = str | PathLike[str]
Paths = PathName | Sequence[PathName]
LabelStyle = Literal["auto", "0-based", "1-based", "letter", "text"]
Duplicates = Literal["error", "first", "last", "mean"]
TxtStyle = Literal["auto", "lines", "whole"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read data files. Each field is the command-line flag of the same name."""

    columns: Mapping[str, str] = field(default_factory=dict)
    articles: PathName | None = None
    texts: PathName | None = None
    encoding: str | None = None
    labels: LabelStyle = "auto"
    duplicates: Duplicates = "error"
    skip_unlabelled: bool = False
    txt: TxtStyle = "auto"

    def __post_init__(self) -> None:
        if self.articles and self.texts:
            raise InputError("`articles` and `texts` both supply the text: give one of them")
        check_choice("`labels`", self.labels, get_args(LabelStyle))
        check_choice("`duplicates`", self.duplicates, get_args(Duplicates))
        check_choice("`txt`", self.txt, get_args(TxtStyle))


def naming(*fields: str, column: str = "NAME") -> str:
    """For a message: the argument that says which column holds each field."""
    return "`columns={" + ", ".join(f'"{name}": {column}' for name in fields) + "}`"


def as_list(paths: Paths | None) -> list[PathName]:
    if paths is None:
        return []
    return list(paths) if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} {quote(value)} is not one of {listing(choices, 20)}")


def check_batch_size(batch_size: int) -> None:
    if batch_size < 1:
        raise InputError("`batch_size` must be 1 or more")
