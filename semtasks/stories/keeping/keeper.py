"""An open index with its model: migrated and built before it is used, and never used with another model."""

import copy
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName
from semtasks.errors import InputError
from semtasks.model.model import Model
from semtasks.stories.keeping import adding, rebuilding
from semtasks.stories.keeping.adding import Added, Addition
from semtasks.stories.keeping.embedding import Choice, Embedder
from semtasks.stories.keeping.rebuilding import Regrouped
from semtasks.stories.models import story_model
from semtasks.stories.store import migration
from semtasks.stories.store.database import is_index
from semtasks.stories.store.index import FORMAT_VERSION, Index


class Keeper:
    def __init__(self, path: Path | None, model: PathName | Model | None, embedder: Embedder) -> None:
        self.embedder = embedder
        self._path, self._is_stand_in = path, False
        self._named: Choice | None = None
        if model is not None and not (path and is_index(path)):
            self._named = embedder.choose(model)  # first, so that a wrong name leaves no file behind
        self.index = Index.open(path)
        if model is not None:
            self._accept(model)

    def _accept(self, model: PathName | Model) -> None:
        """A new index takes the model. For any other it must be the index's own."""
        with self.index.reading():
            own = migration.encoder_of(self.index)
        self._named = named = self._named or self.embedder.choose(model, own)
        if own is None:
            with self.index.writing():
                if self.index.settings.encoder is None:
                    self.index.settings.encoder, self.index.settings.scorer = named.encoder, named.scorer
        with self.index.reading():
            own, scorer = migration.encoder_of(self.index) or named.encoder, self._stored_scorer()
        if own.identity != named.encoder.identity:
            fault = f"the model {own.name}, and {named.encoder.name} is another"
        elif named.has_own_scorer and scorer not in (b"", named.scorer):
            fault = f"another scorer than that of {model}"
        else:
            return
        raise InputError(
            f"the index {self._path} was made with {fault}; leave out `model`, or give it to `semtasks regroup`"
        )

    def _stored_scorer(self) -> bytes:
        return self.index.settings.scorer if self.index.format_version == FORMAT_VERSION else b""

    def copy(self) -> "Keeper":
        """With an index that is gone once it is closed."""
        self.prepare()
        other = copy.copy(self)
        other.index, other._path, other._is_stand_in = self.index.copy(), None, False
        return other

    @contextmanager
    def reading(self) -> Iterator[Index]:
        self.prepare()
        with self.index.reading():
            yield self.index

    @contextmanager
    def writing(self) -> Iterator[Index]:
        with self.writable().writing():
            yield self.index

    def writable(self) -> Index:
        self.prepare()
        self._check_is_no_stand_in()
        return self.index

    def add(self, addition: Addition) -> Added:
        def work() -> Added:
            self._prepare(needs_building=bool(addition.entries))
            self._check_is_no_stand_in()
            self._note_new_place()
            if not addition.entries:
                with self.index.writing():
                    addition.also()
                return Added()
            return adding.add(self.index, addition, self.embedder)

        return self.embedder.with_help(work)

    def regroup(self, model: PathName | Model | None, threshold: float | None) -> Regrouped:
        choice = self._own_choice() if model is None else self.embedder.choose(model)

        def work() -> Regrouped:
            self._migrate(choice)
            self._check_is_no_stand_in()
            return rebuilding.rebuild(self.index, choice, self.embedder, regroups=True, threshold=threshold)

        regrouped = self.embedder.with_help(work)
        self._named = None
        return regrouped

    def prepare(self) -> None:
        self.embedder.with_help(self._prepare)

    def _prepare(self, needs_building: bool = False) -> None:
        """An index without articles is built only when the first ones come, so that it needs no model till then."""
        with self.index.reading():
            is_current = self.index.format_version == FORMAT_VERSION
            if is_current and (self.index.settings.is_built or not (needs_building or len(self.index.record))):
                return
        choice = self._own_choice()
        self._migrate(choice)
        rebuilding.rebuild(self.index, choice, self.embedder, regroups=False)

    def _own_choice(self) -> Choice:
        with self.index.reading():
            encoder, scorer = migration.encoder_of(self.index), self._stored_scorer()
        if encoder is None:
            return self.embedder.choose(None)
        choice = self._named or Choice(encoder, story_model(None).scorer.to_bytes(), has_own_scorer=False)
        return replace(choice, scorer=scorer or choice.scorer)

    def _migrate(self, choice: Choice) -> None:
        with self.index.reading():
            version = self.index.format_version
        if version == FORMAT_VERSION:
            return
        self.embedder.model(choice.encoder).load()  # if it can't be had, the file stays as it is
        if self._path and not (os.access(self._path, os.W_OK) and os.access(self._path.absolute().parent, os.W_OK)):
            console.warn(f"{self._path} is read-only and of format {version}, so a passing copy of it is migrated")
            stored, self.index, self._is_stand_in = self.index, self.index.copy(), True
            stored.close()
        else:
            console.note(f"Migrating {self._path} from format {version}, which embeds its articles once more.")
        with self.index.writing():
            migration.migrate(self.index)

    def _check_is_no_stand_in(self) -> None:
        if self._is_stand_in:
            raise InputError(f"can't change {self._path}, which is read-only")

    def _note_new_place(self) -> None:
        """Of a run that has moved."""
        with self.index.writing():
            own = self.index.settings.encoder
            if self._named and own and own != self._named.encoder and own.identity == self._named.encoder.identity:
                self.index.settings.encoder = self._named.encoder
