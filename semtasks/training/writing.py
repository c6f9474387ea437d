"""Writing a run folder, in an order that a kill at any moment can't spoil."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from semtasks import console
from semtasks.data.writing import PARTIAL, locked, move, remove, write
from semtasks.errors import InputError
from semtasks.run.card import model_card
from semtasks.run.folder import RunFolder
from semtasks.run.record import RunRecord

Writers = Mapping[Path, Callable[[Path], object]]
"""For each of a run's files or folders, what writes it to the path that it is given."""


@contextmanager
def claimed(folder: RunFolder) -> Iterator[None]:
    """No other job writes here meanwhile. The system frees the lock when its process ends, however that happens."""
    with ExitStack() as held:
        if console.is_main_process():
            if not folder.path.exists():
                folder.path.mkdir(parents=True, exist_ok=True)
                held.callback(_remove_if_empty, folder.path)
            try:
                held.enter_context(locked(folder.lock_file))
            except TimeoutError:
                raise InputError(f"another job is training in {folder.path}; wait, or choose another `out`") from None
            for leftover in folder.path.glob(f".{folder.record_file.name}.*{PARTIAL}"):
                remove(leftover)
        yield


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()


@contextmanager
def in_progress(folder: RunFolder, record: RunRecord, *, resuming: bool) -> Iterator[None]:
    """Mark the folder as being trained in. A job that fails before its first checkpoint leaves no trace."""
    replacing = folder.exists() and folder.record().status == "finished"
    if not resuming:
        remove(folder.latest_checkpoint)  # first: it must never be found beside another job's record
        remove(folder.checkpoints)
    if not replacing:
        record.write(folder.record_file)
    record.write(folder.pending_file)
    try:
        yield
    except BaseException:
        if folder.latest_checkpoint.is_file():
            console.note(
                f"The last good checkpoint is kept in {folder.path}; the same command with `resume=True` continues."
            )
        elif replacing:
            remove(folder.checkpoints)
        elif not any(path.exists() for path in folder.results):
            remove(folder.checkpoints)
            remove(folder.record_file)
        raise


def finish(folder: RunFolder, record: RunRecord, writers: Writers) -> None:
    """An old run stays whole until every new file is written, and only renames remain."""

    def stage(path: Path) -> None:
        staged = RunFolder(path)
        path.mkdir()
        for target, writer in writers.items():
            writer(path / target.name)
        staged.card.write_text(model_card(record), "utf-8")
        record.model_copy(update={"status": "finished", "checksums": staged.checksums()}).write(staged.record_file)

    staging = folder.checkpoints / "finished"
    remove(staging)
    write(staging, stage)
    record.write(folder.record_file)
    for target in folder.results:
        remove(target)
    for target in (*writers, folder.card, folder.record_file):
        move(staging / target.name, target)
    clear_checkpoints(folder)


def clear_checkpoints(folder: RunFolder) -> None:
    remove(folder.pending_file)  # first, so that half-deleted checkpoints are never resumed from
    remove(folder.checkpoints)
