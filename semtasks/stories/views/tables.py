"""A collection as tables: one row for each article, story, version or correction."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from semtasks.data.options import PathName
from semtasks.errors import InputError
from semtasks.stories.intake import versions
from semtasks.stories.store.index import Index
from semtasks.stories.store.listing import Listed
from semtasks.stories.store.roles import Role
from semtasks.stories.store.watches import Filter
from semtasks.stories.views import filtering, query
from semtasks.stories.views import story as story_view
from semtasks.stories.views.frames import frame
from semtasks.stories.views.story import Story

if TYPE_CHECKING:
    from pandas import DataFrame

ARTICLE_COLUMNS = ["id", "story", "story_size", "title", "lang", "date", "url", "source", "copy_of", "junk", "updated"]
STORY_COLUMNS = ["story", "status", "headline", "size", "reports", "sources", "languages", "first", "latest"]
STORY_COLUMNS += ["first_source", "merged"]
MATCH_COLUMNS = ["query_id", "rank", "id", "title", "story", "date", "source", "url", "lang"]
_PAGE_READS = 1000
_STORIES_AT_ONCE = 10_000


class Selection(NamedTuple):
    """Which stories to list, and how."""

    filter: Filter = Filter()
    new: bool = False
    story: int | None = None
    headline_lang: str | None = None

    def __str__(self) -> str:
        chosen = self.filter
        parts = {
            "Only the stories that the last addition began or grew.": self.new,
            f"Only story {self.story}.": self.story,
            f"Since {chosen.since}.": chosen.since,
            f"Matching {chosen.match}.": chosen.match,
            f"With an article from {' or '.join(chosen.source)}.": chosen.source,
            f"With an article in {' or '.join(chosen.lang)}.": chosen.lang,
            f"From {chosen.min_sources} outlets or more.": chosen.min_sources,
            f"At most {chosen.top} stories.": chosen.top,
        }
        return " ".join(part for part, applies in parts.items() if applies)


def articles(listed: Sequence[Listed]) -> "DataFrame":
    """Of whole stories."""
    table = frame(listed, Listed._fields)
    sizes, copy_of = Counter(article.story for article in listed), story_view.copy_of(listed)
    table["story_size"] = [sizes[article.story] for article in listed]
    table["copy_of"] = [copy_of.get(article.position, "") for article in listed]
    table["junk"] = [article.role is Role.JUNK for article in listed]
    return table[ARTICLE_COLUMNS].astype({"story": int, "story_size": int, "junk": bool})


def with_texts(index: Index, listed: Sequence[Listed], characters: int | None = None) -> "DataFrame":
    texts = index.listing.texts((article.position for article in listed), characters)
    return articles(listed).assign(text=[texts[article.position] for article in listed])


def selected(index: Index, selection: Selection) -> list[Story]:
    """The new and the grown first, and then the largest."""
    chosen, addition = selection.filter, index.settings.addition
    wanted = [filtering.stories(index, chosen)]
    if selection.new:
        wanted.append(index.listing.stories_added_to(addition))
    if selection.story is not None:
        wanted.append({current_story(index, selection.story)})
    limits = [ids for ids in wanted if ids is not None]
    ranked = index.listing.ranked(set.intersection(*limits) if limits else None, addition)
    found: list[Story] = []
    step = chosen.top or _STORIES_AT_ONCE
    for start in range(0, len(ranked), step):  # only the stories that are shown are read
        some = ranked[start : start + step]
        listed = index.listing.of_stories(some)
        new = {article.position for article in listed if article.addition == addition}
        passing = {story.id: story for story in story_view.gather(listed, new, chosen.min_sources)}
        found += [passing[story] for story in some if story in passing]
        if chosen.top and len(found) >= chosen.top:
            break
    found = found[: chosen.top or None]
    story_view.describe(index, found, selection.headline_lang)
    return found


def current_story(index: Index, story: int) -> int:
    if not (found := index.story_ids.current(story)):
        raise InputError(f"there has never been a story {story} in {index.path or 'the collection'}")
    return found


def stories(found: Sequence[Story], with_articles: bool = False) -> "DataFrame":
    table = frame([story.row() for story in found], STORY_COLUMNS)
    if with_articles:
        table["articles"] = [story.article_rows() for story in found]
    return table


def write_page(path: PathName, index: Index, found: Sequence[Story], name: str, note: str) -> None:
    """The report on these stories, and on the junk."""
    from semtasks.stories.views.report import write_report

    new = {article.position for story in found for article in story.new}
    listed = sorted([*(article for story in found for article in story.articles), *index.listing.junk()])
    table = with_texts(index, listed, _PAGE_READS).assign(new=[article.position in new for article in listed])
    write_report(path, name, table, stories(found), note)


def matching(index: Index, match: str, top: int | None) -> "DataFrame":
    """The latest first, and the undated last."""
    listed = story_view.by_time(index.listing.at(index.listing.matching(query.expression(match))))
    dated = [article for article in reversed(listed) if article.date]
    ordered = dated + listed[len(dated) :]
    table = frame(ordered[:top], Listed._fields)
    return table.assign(query_id="match", rank=table.index + 1)[MATCH_COLUMNS]


def versions_of(index: Index, position: int) -> "DataFrame":
    (held,) = index.record.articles([position])
    rows = [(*entry.inputs, entry.date, entry.updated, entry.url) for entry in versions.in_order(held.entries)]
    return frame(rows, ["title", "text", "date", "updated", "url"])


def corrections(index: Index) -> "DataFrame":
    made = index.corrections.all()
    ids = index.record.ids(position for one in made for position in (one.first, one.second))
    rows = [(one.kind.value, ids[one.first], "" if one.first == one.second else ids[one.second]) for one in made]
    return frame(rows, ["correction", "first", "second"])
