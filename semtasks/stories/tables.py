"""A collection as tables: one row for each article, or for each story."""

import datetime
import textwrap
from collections.abc import Callable

import numpy as np
import pandas as pd

from semtasks.data.records.dates import instant, parse_date
from semtasks.errors import InputError
from semtasks.stories import neighbours
from semtasks.stories.index import Index, among
from semtasks.stories.sketches import SKETCH

Day = str | datetime.date
ARTICLE_COLUMNS = ["id", "story", "story_size", "title", "lang", "date", "url", "source", "copy_of", "junk"]
STORY_COLUMNS = ["story", "status", "headline", "size", "reports", "sources", "languages", "first", "latest"]
STORY_COLUMNS += ["first_source", "merged"]
_HEADLINE = 160


def from_date_on(start: Day, name: str) -> Callable[[str], bool]:
    """Tests an ISO date. Where either has no time, the days are compared as their sources gave them."""
    first = parse_date(start, name)
    return lambda date: instant(date) >= instant(first) if "T" in first and "T" in date else date[:10] >= first[:10]


def chosen(
    index: Index, new: bool = False, since: Day | None = None, story: int | None = None, characters: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Some stories' articles, and those stories."""
    wanted: list[set[int]] = []
    if new:
        wanted.append(
            {found for (found,) in index.run("SELECT story FROM articles WHERE addition = ?", index["addition"])}
        )
    if since is not None:
        is_since = from_date_on(since, "`since`")
        wanted.append({found for found, date in index.run("SELECT story, date FROM articles") if is_since(date)})
    if story is not None:
        if not (found := index.value("SELECT coalesce(merged_into, story) FROM stories WHERE story = ?", str(story))):
            raise InputError(f"there has never been a story {story} in {index.path or 'the collection'}")
        wanted.append({found})
    listed = articles(index, characters, set.intersection(*wanted) if wanted else None)
    return listed, _stories(index, listed)


def articles(index: Index, characters: int | None, stories: set[int] | None = None) -> pd.DataFrame:
    """In the order added, with so many `characters` of each text."""
    text = {None: "text", 0: "''"}.get(characters, f"substr(text, 1, {characters})")
    found = index.run(
        f"""SELECT position, id, story, title, lang, date, url, source, junk, original, addition = ? AS new,
        {text} AS text FROM articles {"JOIN texts USING (position)" * (characters != 0)}
        {"WHERE story IN ?" * (stories is not None)} ORDER BY position""",
        index["addition"],
        *[] if stories is None else [among(stories)],
    )
    table = pd.DataFrame(found.fetchall(), columns=[column[0] for column in found.description])
    table = table.astype({"position": int, "story": int, "junk": bool, "new": bool, "date": str}).set_index("position")
    table["story_size"] = table.groupby("story")["id"].transform("size")
    # A day without a time is not known to be earlier than any time of that day.
    table["moment"] = pd.to_datetime(
        table["date"].replace(r"^(.{10})$", r"\1T23:59:59", regex=True), utc=True, format="ISO8601", errors="coerce"
    )
    earliest = _by_time(table).groupby(["story", "original"])["id"].transform("first").reindex(table.index)
    table["copy_of"] = earliest.where(earliest != table["id"]).fillna("")
    return table


def _by_time(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("moment", kind="stable")


def _stories(index: Index, listed: pd.DataFrame) -> pd.DataFrame:
    """Of what `articles` gave: the new and the grown first, and then the largest."""
    listed = _by_time(listed[~listed["junk"]])
    by_story, dated = listed.groupby("story"), listed[listed["date"] != ""]
    table = pd.DataFrame({"size": by_story.size(), "reports": (listed["copy_of"] == "").groupby(listed["story"]).sum()})
    new = by_story["new"].sum()
    table["status"] = np.select([new == table["size"], new > 0], ["new", "grew"], "unchanged")
    table["headline"] = _headlines(index, listed)
    first, latest = (dated.drop_duplicates("story", keep=end).set_index("story") for end in ("first", "last"))
    times = {"first": first["date"], "latest": latest["date"], "first_source": first["source"]}
    table = table.assign(**{name: column.reindex(table.index).fillna("") for name, column in times.items()})
    merged = pd.DataFrame(index.numbers("SELECT merged_into, story FROM stories WHERE merged_into NOT NULL").T)
    lists = {"sources": listed[["story", "source"]], "languages": listed[["story", "lang"]], "merged": merged}
    for name, pairs in lists.items():
        of_story: dict[int, list[object]] = {story: [] for story in table.index}
        for story, value in pairs.drop_duplicates().itertuples(index=False):
            if value and story in of_story:
                of_story[story].append(value)
        table[name] = pd.Series(of_story, dtype=object)
    order = np.lexsort([table.index, -table["size"], table["status"] == "unchanged"])
    return table.iloc[order].reset_index()[STORY_COLUMNS]


def _headlines(index: Index, listed: pd.DataFrame) -> pd.Series:
    """The title of each story's most central report, as its earliest copy has it."""
    originals = listed[listed["copy_of"] == ""]
    sketches = dict(
        index.run("SELECT position, sketch FROM reports WHERE position IN ?", among(originals["original"].tolist()))
    )
    packed = b"".join(sketches[position] for position in originals["original"])
    vectors = np.frombuffer(packed, SKETCH)["vector"].astype(np.float32)
    labels, names = pd.factorize(originals["story"])
    sums = neighbours.membership(labels, len(names)) @ vectors
    # Two reports are equally central, and then the earlier one wins.
    central = np.einsum("ij,ij->i", vectors, sums[labels] - vectors)
    order = np.lexsort([-central, originals["title"] == ""])
    chosen = originals.iloc[order].drop_duplicates("story")
    untitled = among(chosen.index[chosen["title"] == ""].tolist())
    openings = dict(
        index.run(f"SELECT position, substr(text, 1, {2 * _HEADLINE}) FROM texts WHERE position IN ?", untitled)
    )
    headlines = [title or _shortened(openings[position]) for position, title in chosen["title"].items()]
    return pd.Series(headlines, chosen["story"], dtype=object)


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _HEADLINE else textwrap.wrap(text, _HEADLINE)[0] + "…"
