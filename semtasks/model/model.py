"""`Model`: the one path from rows to numbers, for programs, for the commands and for the scoring in training."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import compress, tee
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from semtasks import console
from semtasks.data.formats.memory import MemoryTable, Rows
from semtasks.data.notices import Notices
from semtasks.data.options import ReadOptions
from semtasks.data.records import Article, Pair, Question, Record, Scale, Task
from semtasks.data.records.articles import ArticleFile
from semtasks.data.records.quality import Survey, language_warning
from semtasks.data.records.reading import DataFile
from semtasks.encoders.processes import Processes
from semtasks.errors import InputError, SemtasksError
from semtasks.evaluation.predictions import Prediction, prediction_table
from semtasks.heads.recent import Recent
from semtasks.host import collecting_no_garbage, undisturbed
from semtasks.model import explaining
from semtasks.model.members import BATCH_SIZE, Member

if TYPE_CHECKING:
    from pandas import DataFrame

    from semtasks.heads.base import Head
    from semtasks.heads.bi import BiHead, Evidence
    from semtasks.model.scorer import Scorer

_REMEMBERED_ROWS = 8192
_TIE_REMEDY = (
    "The model can't tell their best options apart, so the first is taken, and accuracy there means nothing. Its "
    "vocabulary may lack their characters or fold their case; try another `model`, such as roberta-base"
)


class Model:
    """A run, an ensemble or a pretrained model, ready to use. `semtasks.load` makes one, and threads may share it.

    `predict`, `embed`, `task`, `name`, `folder`, `width`, `device` and `precision` are public.
    """

    def __init__(
        self,
        members: Sequence[Member],
        device: str = "auto",
        precision: str = "auto",
        batch_size: int = BATCH_SIZE,
        processes: Processes | None = None,
    ) -> None:
        self.members, self._batch_size = members, batch_size
        self._device, self._precision, self._processes = device, precision, processes
        # A repeated row gets the very same prediction, not one that differs in its last digits.
        self._recent = Recent[np.ndarray](_REMEMBERED_ROWS)
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        members = ", ".join(f"{m.settings.head} head on {m.settings.model}" for m in self.members)
        scorer = self.members[0].scorer
        return f"<semtasks.Model: {members}; {scorer.head.encoder.runtime if scorer else 'not loaded yet'}>"

    # What is known without the weights.

    @property
    def task(self) -> Task:
        """'mc' for questions, 'sim' for pairs of articles."""
        return self.members[0].settings.task

    @property
    def scale(self) -> Scale:
        return self.members[0].settings.score_scale

    @property
    def name(self) -> str:
        """A ready model's version, a folder's whole path, or a name on the hub. An ensemble's are joined by ' + '."""
        return " + ".join(member.location for member in self.members)

    @property
    def folder(self) -> Path | None:
        """Its run's folder. None for a pretrained model or an ensemble."""
        run = self.members[0].run
        return run.path if run and len(self.members) == 1 else None

    @property
    def is_ready(self) -> bool:
        """Whether it comes with semtasks."""
        return all(member.run and member.run.is_ready for member in self.members)

    @property
    def paths(self) -> list[Path]:
        """What no output may replace."""
        return [member.run.path if member.run else Path(member.location) for member in self.members]

    def trained_on(self, records: Sequence[Record]) -> list[bool]:
        """For each row of a labelled file, whether any member has seen its label."""
        known = [member.trained_rows(records) for member in self.members]
        return [any(record in rows for rows in known) for record in records]

    @property
    def identity(self) -> str:
        """Equal for models whose vectors can be compared, wherever they are copied to."""
        return self.check_embeds().identity

    def check_embeds(self) -> Member:
        """Its one member, if that makes vectors of articles."""
        member, *others = self.members
        if others:
            raise InputError("an ensemble has no vectors of its own; give one of its members as `model`")
        if member.settings.head != "bi":
            raise InputError(
                f"{member.name} has the {member.settings.head} head, which makes no vector of an article; "
                "the bi head does"
            )
        return member

    # What loads the weights, if they are not loaded yet.

    def load(self, records: Iterable[Record] = ()) -> Self:
        """Refuse `records` that it can't read, and then load its weights."""
        with self._lock:
            for scorer in filter(None, (member.scorer for member in self.members)):
                scorer.head.check(records)
            if waiting := [member for member in self.members if not member.scorer]:
                self._load(waiting, records)
        return self

    def _load(self, members: list[Member], records: Iterable[Record]) -> None:
        with nullcontext() if self._processes else undisturbed(), collecting_no_garbage():
            from semtasks.model.weights import load_scorers

            scorers = load_scorers(members, records, self._device, self._precision, self._processes)
            for member, scorer in zip(members, scorers, strict=True):
                member.scorer = scorer
                if not self._processes:
                    member.outlive_files()

    @property
    def _scorers(self) -> list["Scorer"]:
        if not all(member.scorer for member in self.members):
            self.load()
        return [cast("Scorer", member.scorer) for member in self.members]

    @property
    def heads(self) -> list["Head"]:
        return [scorer.head for scorer in self._scorers]

    @property
    def _bi(self) -> "BiHead":
        self.check_embeds()
        return cast("BiHead", self.heads[0])

    @property
    def device(self) -> str:
        return str(self.heads[0].encoder.device)

    @property
    def precision(self) -> str:
        """Of the first member, in an ensemble."""
        return self.heads[0].encoder.runtime.precision

    @property
    def width(self) -> int:
        """The size of an article's vector."""
        return self._bi.pooling.size

    def predict(
        self, rows: Rows, *, explain: bool = False, read: ReadOptions | None = None, progress: bool = False
    ) -> "DataFrame":
        """One prediction for each row, with the columns of `semtasks predict`'s file.

        `rows` is a DataFrame, whose index the result keeps, or a list of dicts. Both are named as a file's columns.
        """
        import pandas

        with console.as_library(progress):
            table = MemoryTable(rows)
            records = list(DataFile(table, read).expect(self.task, "this model")) if table else []
            header, found = self.table(records, explain)
            one_each = isinstance(rows, pandas.DataFrame) and len(rows) == len(records)
            frame = pandas.DataFrame(list(found), cast("DataFrame", rows).index if one_each else None, header)
            return frame.astype({"Overall": float}) if self.task == "sim" else frame  # even if every one is missing

    def survey(self, records: Iterable[Record]) -> Survey:
        """Warn of what is wrong with these rows, or does not suit the model."""
        survey = Survey(records)
        languages = [language_warning(records, member.settings.model) for member in self.members if self.task == "sim"]
        for warning in filter(None, [*survey.warnings(), *languages]):
            console.warn(warning)
        return survey

    def table(self, records: Iterable[Record], explain: bool) -> tuple[list[str], Iterable[dict[str, object]]]:
        """The header and rows of the predictions. `records` are gone through more than once."""
        if explain and [member.settings.head for member in self.members] != ["bi"]:
            raise InputError("`explain` needs a single model with the bi head, whose score of a pair is a sum of parts")
        survey = self.survey(records)
        predicted = self.load(records).stream(records, survey.rows)
        if not explain:
            return prediction_table(self.task, survey.most_options, predicted)
        predicted, again = tee(predicted)
        header, rows = prediction_table(self.task, survey.most_options, predicted)
        reasons = (
            dict.fromkeys(explaining.COLUMNS) if prediction.filled else explaining.explain(self, cast(Pair, pair))
            for pair, prediction in again
        )
        return [*header, *explaining.COLUMNS], (row | reason for row, reason in zip(rows, reasons, strict=True))

    def evidence(self, pair: Pair) -> "Evidence":
        head = self._bi
        with self._scorers[0].computing():
            return head.evidence(pair)

    def embed(
        self, texts: "Rows | Iterable[str]", *, max_length: int | None = None, progress: bool = False
    ) -> np.ndarray:
        """A unit vector for each text, as the bi head compares them: float32, [texts, width].

        `texts` is a list of strings, or dicts or a DataFrame with `text` and optionally `title`. With `max_length`,
        only so many tokens from the start of each are read.
        """
        with console.as_library(progress):
            articles = ArticleFile(MemoryTable(texts, "texts", strings=True)).articles()
            with console.Meter("Embedding", len(articles), "articles") as meter:
                return self.vectors(articles, meter.advance, max_length=max_length)

    def vectors(
        self,
        articles: Sequence[Article],
        tick: Callable[[float], None] = lambda _: None,
        *,
        max_length: int | None = None,
    ) -> np.ndarray:
        """`embed`, for articles that have been read. `tick` is told how many more are done."""
        head, found = self._bi, np.empty((len(articles), self.width), np.float32)
        for at in range(0, len(articles), 1024):
            with self._scorers[0].computing():
                found[at : at + 1024] = head.embed(articles[at : at + 1024], self._batch_size, tick, max_length).numpy()
        if not np.isfinite(found).all():
            raise SemtasksError(f"the vectors of {self.name} are NaN, so its weights are damaged; train again")
        return found

    def stream(
        self, records: Iterable[Record], total: int, title: str = "Predicting"
    ) -> Iterator[tuple[Record, Prediction]]:
        """For semtasks' own commands: each checked record with its prediction, in order and in constant memory."""
        from semtasks.encoders.batching import windows

        ties = Notices()
        self.load()
        with console.Meter(title, total, "rows") as meter:
            for window in windows(records):
                with self._lock:
                    predictions = self._window(window, meter.advance)
                for record, prediction in zip(window, predictions, strict=True):
                    if isinstance(record, Question) and prediction.is_tie(record):
                        ties.count(record.place, "end in a tie", _TIE_REMEDY, "question(s)")
                    yield record, prediction
        ties.end()

    def _window(self, records: list[Record], tick: Callable[[float], None]) -> list[Prediction]:
        """A pair that lacks an article has no prediction."""
        whole = [all(member.settings.can_score(record) for member in self.members) for record in records]
        rows = list(compress(records, whole))
        keys = [hashlib.blake2b(repr(row.inputs).encode(), digest_size=16).digest() for row in rows]
        tick(len(records) - len(rows))
        outputs = iter(self._recent.results(keys, rows, lambda fresh: self._outputs(fresh, tick), tick))
        return [
            Prediction.of(record, next(outputs)) if scored else Prediction.missing(self.scale)
            for record, scored in zip(records, whole, strict=True)
        ]

    def _outputs(self, records: list[Record], tick: Callable[[float], None]) -> Iterator[np.ndarray]:
        """An ensemble averages its members' probabilities or scores."""
        scorers = self._scorers
        outputs = [scorer(records, self._batch_size, lambda rows: tick(rows / len(scorers))) for scorer in scorers]
        for record, *rows in zip(records, *outputs, strict=True):
            if not np.isfinite(rows).all():
                raise SemtasksError(
                    f"{record.place}: the model's output is NaN, so its weights are damaged or training diverged; "
                    "train again with a lower `lr`"
                )
            yield np.mean(rows, axis=0)
