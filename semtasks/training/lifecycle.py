"""A run folder from claimed to finished, in an order that a kill at any moment can't spoil."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from semtasks import console
from semtasks.data.writing import atomic, remove, write_text
from semtasks.errors import InputError
from semtasks.heads.recipes import complete
from semtasks.run.card import model_card
from semtasks.run.folder import RunFolder
from semtasks.run.record import DataUsed, RunRecord
from semtasks.run.settings import Settings


def changed_settings(earlier: RunRecord, settings: Settings) -> list[str]:
    before, now = complete(earlier.settings).model_dump(), complete(settings).model_dump()
    both = [name for name in now if name in before]
    return [f"{name} was {before[name]!r} and is now {now[name]!r}" for name in both if before[name] != now[name]]


def check_same(folder: RunFolder, earlier: RunRecord, settings: Settings, data: Mapping[str, DataUsed]) -> None:
    changes = changed_settings(earlier, settings)
    if not changes:  # a changed limit or seed changes the rows too, which would only confuse
        for role in dict.fromkeys([*earlier.data, *data]):
            old, new = earlier.data.get(role), data.get(role)
            if not (old and new and old.sha256 == new.sha256):
                was, now_is = (f"{', '.join(used.files)} ({used.rows} rows)" if used else "none" for used in (old, new))
                changes.append(f"the {role} data differs: it was {was} and is now {now_is}")
    if changes:
        raise InputError(
            f"can't resume {folder.path}: {'; '.join(changes)}. "
            "Repeat the original command, or start again with --overwrite"
        )


@contextmanager
def in_progress(folder: RunFolder, record: RunRecord, resuming: bool, saved: Callable[[], bool]) -> Iterator[None]:
    """Mark the folder as being trained in. A job that fails before its first checkpoint leaves no trace."""
    if not console.is_main_process():
        yield
        return
    replacing = folder.exists() and folder.record().status == "finished"
    if not resuming:
        # The checkpoint goes first: it must never be found beside another job's record.
        remove(folder.checkpoints / "latest.safetensors")
        remove(folder.checkpoints)
    if not replacing:
        record.write(folder.record_file)
    record.write(folder.pending_file)
    try:
        yield
    except BaseException:
        if saved():
            console.note(
                f"The last good checkpoint is kept in {folder.path}; the same command with --resume continues."
            )
        elif not any(path.exists() for path in folder.results) or folder.record().status == "finished":
            remove(folder.checkpoints)
            if not replacing:
                remove(folder.record_file)
        raise


def finish(folder: RunFolder, record: RunRecord, writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """An old run stays whole until every new file is written, and only renames remain."""
    staging = folder.checkpoints / "finished"
    remove(staging)
    for target, write in writers.items():
        with atomic(staging / target.name) as temporary:
            write(temporary)
    write_text(staging / folder.card.name, model_card(record))
    finished = record.model_copy(update={"status": "finished", "checksums": RunFolder(staging).checksums()})
    finished.write(staging / folder.record_file.name)
    record.write(folder.record_file)
    for target in folder.results:
        remove(target)
    for target in (*writers, folder.card, folder.record_file):
        (staging / target.name).replace(target)
    clear_checkpoints(folder)


def clear_checkpoints(folder: RunFolder) -> None:
    remove(folder.pending_file)  # first, so that half-deleted checkpoints are never resumed from
    remove(folder.checkpoints)
