"""Scoring a grouping of articles into stories by B-cubed (Bagga and Baldwin, 1998)."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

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
