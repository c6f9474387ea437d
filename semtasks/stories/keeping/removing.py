"""Removing articles, which is the only way that anything leaves the record."""

from collections.abc import Sequence

from semtasks import console
from semtasks.errors import SemtasksError
from semtasks.stories.intake import removals
from semtasks.stories.keeping import deriving
from semtasks.stories.store.index import Index

_AT_ONCE = 20_000


def remove(index: Index, positions: Sequence[int]) -> None:
    """With all their versions. Only the marks by which they are known again stay."""
    orphans: set[int] = set()
    for start in range(0, len(positions), _AT_ONCE):
        some = positions[start : start + _AT_ONCE]
        for held in index.record.articles(some):
            removals.mark_as_removed(index.record, held.entries)
        orphans.update(deriving.forget(index, some))
        index.corrections.delete_of(some)
        index.watches.forget(some)
        index.record.delete(some)
    deriving.settle(index, orphans.difference(positions))
    index.full_text.purge()
    index.readings.delete_unused_vectors()
    index.settings.revision += 1


def shrink(index: Index) -> None:
    """After the removal has taken effect, which a lack of room here can't undo."""
    try:
        index.database.shrink()
    except SemtasksError as error:
        console.warn(
            f"the articles are removed and their text is overwritten, but the file is no smaller ({error.__cause__}). "
            "Later additions will use the room"
        )
