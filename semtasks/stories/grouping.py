"""`group`: a story for every article of a collection."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from semtasks import console
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.records import Scale
from semtasks.data.writing import check_output, table_format, write_rows
from semtasks.encoders.processes import joined
from semtasks.errors import InputError
from semtasks.heads.alignment import Alignment
from semtasks.model.members import BATCH_SIZE
from semtasks.stories.clustering import Points, cluster
from semtasks.stories.embedder import Computing
from semtasks.stories.embedding import index_of
from semtasks.stories.index import Contents, Maker
from semtasks.stories.page import write_page

THRESHOLD = 2.5
HEADER = ("id", "story", "story_size", "title", "lang", "date", "url")


@dataclass(frozen=True)
class Grouping:
    """What `group` wrote, in numbers."""

    path: Path
    articles: int
    stories: int
    single: int
    """Stories of one article."""
    copies: int
    """Articles with the very title and text of another, not counting the first of them."""
    empty: int

    def __str__(self) -> str:
        counts = f"Articles: {self.articles:,}. Stories: {self.stories:,}, of which {self.single:,} with one article."
        return f"{counts} Exact copies: {self.copies:,}. Empty articles: {self.empty:,}."


def group(
    articles: Paths,
    *,
    out: PathName,
    threshold: float = THRESHOLD,
    within: float | None = None,
    report: PathName | None = None,
    model: PathName | None = None,
    int8: bool = False,
    precision: str = "auto",
    device: str = "auto",
    batch_size: int = BATCH_SIZE,
    read: ReadOptions | None = None,
) -> Grouping:
    """Write each article's story to `out`, in order; with `report`, also an HTML page. `articles` may be an index."""
    if threshold not in Scale():
        raise InputError(f"--threshold {threshold:g} is not from 1, for only the very same story, to 4, for anything")
    if within is not None and not within >= 0:
        raise InputError("--within must be 0 or more days")
    with joined() as processes:
        for path in filter(None, (out, report)):
            check_output(path, [*as_list(articles), model])
        if report and Path(report).resolve() == Path(out).resolve():
            raise InputError("--out and --report name the same file")
        table_format(out)
        with index_of(articles, model, Computing(processes, device, precision, int8, batch_size), read) as (index, _):
            contents, maker = index.contents(), index.maker
    listed = contents.articles
    if within is not None and (undated := sum(not article.date for article in listed)):
        console.warn(f"{undated:,} of {len(listed):,} article(s) have no date, so --within does not hold for them")
    stories = find_stories(contents, maker, threshold, within)
    numbers = {position: number for number, story in enumerate(stories, 1) for position in story}
    rows = (
        dict(
            zip(HEADER, (a.id, numbers[at], len(stories[numbers[at] - 1]), a.title, a.lang, a.date, a.url), strict=True)
        )
        for at, a in enumerate(listed)
    )
    write_rows(out, HEADER, rows)
    empty, single = int((contents.rows < 0).sum()), sum(len(story) == 1 for story in stories)
    result = Grouping(Path(out), len(listed), len(stories), single, len(listed) - empty - len(contents.vectors), empty)
    if report and console.is_main_process():
        how = f"Grouped by {Path(maker.name).name} at a threshold of {threshold:g}"
        how += "." if within is None else f", within {within:g} day(s)."
        write_page(report, ", ".join(Path(path).name for path in as_list(articles)), f"{result} {how}", listed, stories)
    return result


def find_stories(contents: Contents, maker: Maker, threshold: float, within: float | None) -> list[list[int]]:
    """The positions of each story's articles: the largest story first, and in each, the most central article."""
    if maker.slope <= 0:
        raise InputError(f"{maker.name} scores closer vectors as less alike; check its --scale, and train it again")
    listed = contents.articles
    order = sorted(range(len(listed)), key=lambda at: (listed[at].key, listed[at].date, listed[at].id))
    # Copies are one point, so that they weigh no more than their original. Far apart in time, they are other stories.
    copies: dict[tuple[bytes, str], list[int]] = {}
    for at in order:
        if listed[at].key:
            copies.setdefault((listed[at].key, "" if within is None else listed[at].date), []).append(at)
    behind = list(copies.values())
    points = _points(contents, [positions[0] for positions in behind], Alignment.parse(maker.alignment))
    stories = []
    for members in sorted(cluster(points, maker.cosine_for(threshold), within), key=lambda members: members.min()):
        vectors = points.vectors[members]
        central = members[np.lexsort([members, -(vectors @ vectors.sum(0)).round(4)])]
        stories.append([at for point in central for at in behind[point]])
    return sorted(stories, key=len, reverse=True) + [[at] for at in order if not listed[at].key]


def _points(contents: Contents, positions: list[int], alignment: Alignment) -> Points:
    chosen = [contents.articles[at] for at in positions]
    names, writings = np.unique([article.writing for article in chosen], return_inverse=True)
    kept = np.array([[alignment.between(str(one), str(other)) for other in names] for one in names])
    days = [datetime.date.fromisoformat(article.date).toordinal() if article.date else np.nan for article in chosen]
    vectors = contents.vectors if len(chosen) == len(contents.vectors) else contents.vectors[contents.rows[positions]]
    return Points(vectors, writings, kept, np.array(days, float))
