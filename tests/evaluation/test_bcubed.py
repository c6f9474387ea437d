import json

import numpy as np
import pytest
from helpers import save
from hypothesis import given
from hypothesis import strategies as st

from semtasks.evaluation.bcubed import bcubed


def test_bagga_and_baldwins_example(tmp_path, cli):
    """Their first response joins a chain of two to one of five, for a precision of 16/21."""
    gold = save(tmp_path / "gold.jsonl", [{"id": n, "text": "a", "story": s} for n, s in enumerate("aaaaabbccccc")])
    found = save(tmp_path / "found.csv", [{"id": n, "story": s} for n, s in enumerate("xxxxxyyyyyyy")][::-1])
    score = json.loads(cli("evaluate", gold, "--predictions", found, "--json").out)
    assert (score["task"], score["metric"], score["n"]) == ("stories", "bcubed_f1", 12)
    assert [score[key] for key in ("precision", "recall", "score")] == pytest.approx([16 / 21, 1, 32 / 37])


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 4)), min_size=1, max_size=20))
def test_it_is_the_mean_over_the_articles(rows):
    gold, found = (np.equal.outer(labels, labels) for labels in np.array(rows).T)
    score, both = bcubed(*zip(*rows, strict=True)), (gold & found).sum(1)
    assert (score.precision, score.recall) == pytest.approx(((both / found.sum(1)).mean(), (both / gold.sum(1)).mean()))


def test_a_grouping_must_give_each_article_one_story(tmp_path, cli):
    gold = save(tmp_path / "gold.csv", [{"id": n, "topic": "a"} for n in "12"])
    for rows, cause in [
        (["1a"], "no story for 1 of the ids: 2"),
        (["1a", "2a", "1b"], "row 4: id '1' has another story"),
    ]:
        found = save(tmp_path / "found.csv", [{"id": row[0], "story": row[1]} for row in rows])
        result = cli("evaluate", gold, "--predictions", found, "--column", "story=topic")
        assert result.status == 2 and cause in result.err
