"""Scoring a grouping of articles into stories by B-cubed (Bagga and Baldwin, 1998)."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from semtasks import console
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records import Entry
from semtasks.data.records.articles import ArticleFile
from semtasks.errors import InputError, listing, quote
from semtasks.evaluation.bootstrap import resample
from semtasks.evaluation.metrics import FEWEST_ROWS, Score

_DRAWS = 1000


def bcubed(gold: Sequence[Hashable], found: Sequence[Hashable]) -> Score:
    """An article's precision is the share of its found story that is in its gold one, and its recall the reverse.

    F1 is that of the two means. The interval draws whole gold stories, since their articles succeed or fail together.
    """
    in_gold, in_found = Counter(gold), Counter(found)
    numbers = {story: number for number, story in enumerate(in_gold)}
    sums = np.zeros((len(numbers), 3))  # each gold story's articles, their precisions and their recalls
    for (right, given), both in Counter(zip(gold, found, strict=True)).items():
        sums[numbers[right]] += both, both**2 / in_found[given], both**2 / in_gold[right]

    def f1(stories: np.ndarray) -> np.ndarray:
        count, precisions, recalls = sums[stories].sum(-2).T
        return 2 * precisions * recalls / (precisions + recalls) / count

    interval = resample(f1, len(sums), _DRAWS, seed=0)[0] if len(sums) >= FEWEST_ROWS else None
    precision, recall = (sums[:, 1:].sum(0) / len(gold)).tolist()
    score = float(f1(np.arange(len(sums))))
    return Score("stories", "bcubed_f1", score, len(gold), interval, precision=precision, recall=recall)


def score_grouping(gold: PathName, predictions: PathName, options: ReadOptions) -> Score:
    """`options.columns` describes the gold file, but for `prediction`, which names the other's column of stories."""
    columns = dict(options.columns)
    named = {"story": columns.pop("prediction")} if "prediction" in columns else {}
    wanted = ArticleFile(gold, replace(options, columns=columns)).entries("story")
    labelled = [entry for entry in wanted if entry.story]
    if len(labelled) < len(wanted):
        if not (options.skip_unlabelled and labelled):
            place = next(entry.place for entry in wanted if not entry.story)
            raise place.error("the story is empty; fill it in, or give `skip_unlabelled=True`")
        console.warn(f"{gold}: left out {len(wanted) - len(labelled):,} row(s) without a story")
    _by_id(labelled)
    found = _by_id(ArticleFile(predictions, replace(options, columns=named)).entries("story"))
    if missing := [entry.id for entry in labelled if entry.id not in found]:
        raise InputError(f"{predictions}: no story for {len(missing):,} of the ids: {listing(missing)}")
    if extra := sorted(found.keys() - {entry.id for entry in wanted}):
        console.warn(f"{predictions}: {len(extra):,} id(s) are not in the gold data and are left out: {listing(extra)}")
    if noise := sum(found[entry.id].story == "-1" for entry in labelled):
        console.warn(f"{predictions}: the {noise:,} article(s) in story -1 count as one story, not as unassigned")
    return bcubed([entry.story for entry in labelled], [found[entry.id].story for entry in labelled])


def _by_id(entries: Sequence[Entry]) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for entry in entries:
        if not entry.story:
            raise entry.place.error("the story is empty; give an article that stands alone a story of its own")
        if (earlier := found.setdefault(entry.id, entry)).story != entry.story:
            raise entry.place.error(f"id {quote(entry.id)} has another story in row {earlier.place.row}; keep one")
    return found
