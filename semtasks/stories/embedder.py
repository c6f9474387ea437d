"""The model that a command on a collection uses: which one it is, and its vectors and scores."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from semtasks.data.options import PathName, check_batch_size
from semtasks.data.records import Article, Pair, Scale
from semtasks.encoders.processes import Processes
from semtasks.errors import InputError, SemtasksError, explaining_memory
from semtasks.model.loading import load_for_command
from semtasks.model.members import describe
from semtasks.run import ready
from semtasks.stories.index import Index, Maker

if TYPE_CHECKING:
    from semtasks.encoders.encoder import Tick
    from semtasks.heads.bi import BiHead


@dataclass(frozen=True)
class Computing:
    """A command's flags that say how its model runs."""

    processes: Processes
    device: str
    precision: str
    int8: bool
    batch_size: int


class Embedder:
    """Its weights load when they are first needed."""

    def __init__(self, model: PathName | None, index: Index | None, computing: Computing) -> None:
        """With no `model`, it is the index's, or else the ready one."""
        check_batch_size(computing.batch_size)
        self._computing = computing
        self._member = member = describe(model or _named_by(index), "sim", None, None, None)[0]
        if member.settings.head != "bi":
            raise InputError(
                f"the run {member.name} has the {member.settings.head} head, which makes no vector of an article; "
                "leave out --model, or give a run of the bi head"
            )
        if index and index.maker.identity != self._identity:
            made = f"the index {index.path} was made with the model {index.maker.name}"
            raise InputError(
                f"{made}, and {model} is another; leave out --model, or embed into a new index"
                if model
                else f"{made}, which has changed since; give --model a copy of the old one, or embed into a new index"
            )

    @functools.cached_property
    def _identity(self) -> str:
        """The same wherever the model is copied to."""
        return self._member.identity

    @functools.cached_property
    def _head(self) -> "BiHead":
        how = self._computing
        options = {"device": how.device, "precision": how.precision}
        model = load_for_command([self._member], (), how.processes, int8=how.int8, batch_size=how.batch_size, **options)
        return cast("BiHead", model.heads[0])

    @property
    def scale(self) -> Scale:
        return self._member.settings.score_scale

    def maker(self, known: Maker | None = None) -> Maker:
        """What is `known` of the same model spares loading it."""
        run, name = self._member.run, self._member.name
        is_ready = bool(run and run.is_ready)
        if run:
            name = run.path.name if is_ready else str(run.path.resolve())
        elif (folder := Path(name).expanduser()).is_dir():
            name = str(folder.resolve())
        if known:
            return known.model_copy(update={"name": name, "ready": is_ready})
        (slope, bias), alignment = self._head.slope_and_bias, str(self._head.alignment)
        return Maker(name=name, ready=is_ready, identity=self._identity, slope=slope, bias=bias, alignment=alignment)

    def embed(self, articles: Sequence[Article], tick: "Tick") -> np.ndarray:
        with explaining_memory("give a smaller --batch-size"):
            vectors = self._head.embed(articles, self._computing.batch_size, tick).numpy()
        if not np.isfinite(vectors).all():
            raise SemtasksError(f"the vectors of {self._member.name} are NaN, so its weights are damaged; train again")
        return vectors

    def score(self, pairs: Sequence[Pair], vectors: np.ndarray) -> np.ndarray:
        return self._head.score_embedded(pairs, vectors)


def _named_by(index: Index | None) -> PathName:
    if index is None:
        return ready.folder()
    name = index.maker.name
    if index.maker.ready and name not in ready.NAMES:
        raise InputError(f"the index {index.path} was made with the ready model {name}; upgrade semtasks")
    if Path(name).is_absolute() and not Path(name).exists():
        raise InputError(f"the index {index.path} was made with {name}, which is gone; give --model its new place")
    return ready.folder(name) if index.maker.ready else name
