"""An addition: first the vectors, which are kept as they are finished, and then all the rest at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from semtasks.data.records import Entry
from semtasks.stories.grouping.scorer import Scorer
from semtasks.stories.intake import identity, reading, removals, versions
from semtasks.stories.intake.identity import Change
from semtasks.stories.intake.reading import Read
from semtasks.stories.keeping import deriving, embedding
from semtasks.stories.keeping.embedding import Embedder
from semtasks.stories.store.corrections import Kind
from semtasks.stories.store.index import Index
from semtasks.stories.store.roles import Role
from semtasks.stories.store.settings import Encoder

_RECENT = 1000
"""So many of the latest articles help to tell the boilerplate of new ones."""


@dataclass(frozen=True)
class Added:
    """What an addition did, in numbers."""

    added: int = 0
    updated: int = 0
    """Known articles that got a new version, date or link."""
    unchanged: int = 0
    """The other entries, which are held already or are further versions of those above."""
    renamed: int = 0
    """Added with a suffix, since another article has their id."""
    copies: int = 0
    junk: int = 0
    new_stories: int = 0
    grown_stories: int = 0
    embedded: int = 0
    removed: int = 0
    """Left out, since they were removed earlier."""

    def __str__(self) -> str:
        return (
            f"Added: {self.added:,}, of which {self.copies:,} copies and {self.junk:,} junk. "
            f"Updated: {self.updated:,}. Unchanged: {self.unchanged:,}. "
            f"New stories: {self.new_stories:,}. Stories that grew: {self.grown_stories:,}."
        )


@dataclass(frozen=True)
class Addition:
    entries: Sequence[Entry]
    restore: bool = False
    as_given: bool = False
    """Every entry becomes an article, under the id that it was read with."""
    within: float | None = None
    also: Callable[[], None] = lambda: None
    """It runs in the addition's own transaction."""


@dataclass
class _Plan:
    """What an addition will do, if the index is still at this revision."""

    revision: int
    encoder: Encoder
    changes: list[Change] = field(default_factory=list)
    removed: int = 0
    boilerplate: set[int] = field(default_factory=set)
    reads: dict[Change, Read] = field(default_factory=dict)
    """For the articles that are new, or that grouping must look at again."""
    details: dict[int, Entry] = field(default_factory=dict)
    """By position, what the other articles show now, if that is new."""
    updated: int = 0


def add(index: Index, addition: Addition, embedder: Embedder) -> Added:
    plan, embedded = None, 0
    while True:
        with index.writing():
            if plan is None or plan.revision != index.settings.revision:  # another job may write while this one embeds
                plan = _plan(index, addition)
            missing = embedder.missing(index, plan.encoder, (read.opening for read in plan.reads.values()))
            if not missing:
                added = _carry_out(index, plan, addition)
                addition.also()
                return replace(added, embedded=embedded)
        with embedding.meter(len(missing)) as meter:
            embedder.embed(index, plan.encoder, missing, meter.advance)
        embedded += len(missing)


def _plan(index: Index, addition: Addition) -> _Plan:
    plan = _Plan(index.settings.revision, index.settings.chosen_encoder)
    if addition.as_given:
        changes = identity.as_given(addition.entries)
    else:
        changes = identity.changes(index.record, addition.entries, index.corrections.named(*Kind))
    for change in changes:
        if change.position is None and not addition.restore and removals.is_removed(index.record, change.arrived):
            plan.removed += len(change.arrived)
        else:
            plan.changes.append(change)

    before = index.readings.shown(change.position for change in plan.changes if change.position)
    to_read = {}
    for change in plan.changes:
        shown, earlier = versions.shown(change.entries), before.get(change.position or 0)
        if earlier is None or change.absorbed or (shown.article, shown.date) != (earlier.article, earlier.date):
            to_read[change] = shown
        elif change.position and _details(shown) != _details(earlier):
            plan.details[change.position] = shown
        if earlier and (change in to_read or change.position in plan.details or change.brings_a_version):
            plan.updated += 1
    if to_read:
        recent = index.readings.shown(index.readings.latest(_RECENT))
        others = [shown for position, shown in recent.items() if position not in before]
        plan.boilerplate = index.readings.boilerplate() | reading.boilerplate_of([*others, *to_read.values()])
        tokens = Scorer.from_bytes(index.settings.scorer).tokens
        plan.reads = {change: reading.read(shown, plan.boilerplate, tokens) for change, shown in to_read.items()}
    return plan


def _details(shown: Entry) -> tuple[str, str, str]:
    return shown.updated, shown.url, shown.source


def _carry_out(index: Index, plan: _Plan, addition: Addition) -> Added:
    new = [change for change in plan.changes if change.position is None]
    edited = [change.position for change in plan.reads if change.position]
    absorbed = [position for change in plan.changes for position in change.absorbed]
    if plan.changes:
        index.settings.revision += 1
    if new:
        index.settings.addition += 1
    deriving.free_junk(index, edited)
    orphans = deriving.forget(index, [*edited, *absorbed])

    number = index.settings.addition
    positions = {change: _record(index, change, number) for change in plan.changes}
    for position, shown in plan.details.items():
        index.readings.set_details(position, shown)
    index.readings.add_boilerplate(plan.boilerplate)
    reads = {positions[change]: read for change, read in plan.reads.items()}
    deriving.store(index, plan.encoder, reads)
    deriving.settle(index, [*reads, *orphans], edited, addition.within)

    new_roles = list(index.roles.of(positions[change] for change in new).values())
    began, grew = index.story_ids.began_and_grew(number) if new else (0, 0)
    return Added(
        added=len(new),
        updated=plan.updated,
        unchanged=len(addition.entries) - len(new) - plan.updated - plan.removed,
        renamed=sum(change.is_renamed for change in new),
        copies=new_roles.count(Role.COPY),
        junk=new_roles.count(Role.JUNK),
        new_stories=began,
        grown_stories=grew,
        removed=plan.removed,
    )


def _record(index: Index, change: Change, addition: int) -> int:
    """Gives the article's position."""
    position = change.position or index.record.add_article(change.id, addition)
    for other in change.absorbed:
        story, own_story = index.story_ids.of_one(other), index.story_ids.of_one(position)
        index.record.absorb(position, other)
        index.watches.forget([other])
        if own_story and not index.story_ids.members(story):
            index.story_ids.merge(story, own_story)
    for entry in change.arrived:
        index.record.add_entry(position, entry)
    return position
