from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from semtasks.evaluation.pairwise import PairScore, pair_scores


def test_by_hand():
    """Story a has two English articles and a French one, which was joined to a German one instead."""
    scores = pair_scores("aaab", "xxyy", ["en", "en", "fr", "de"])
    figures = {name: (score.precision, score.recall) for name, score in scores.items()}
    assert figures == {"all": (1 / 2, 1 / 3), "within_languages": (1, 1), "across_languages": (0, 0)}


def test_a_share_of_no_pairs_is_undefined():
    scores = pair_scores("aa", "xy", ["en", "en"])
    assert (scores["all"].precision, scores["all"].recall, scores["across_languages"].recall) == (None, 0, None)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3), st.sampled_from(["", "ar", "zh"])), min_size=1))
def test_it_equals_looking_at_every_pair(articles):
    def counted(wanted):
        pairs = [(a[0] == b[0], a[1] == b[1]) for a, b in combinations(articles, 2) if wanted(a[2], b[2])]
        return PairScore(sum(gold for gold, _ in pairs), sum(found for _, found in pairs), pairs.count((True, True)))

    assert pair_scores(*zip(*articles, strict=True)) == {
        "all": counted(lambda a, b: True),
        "within_languages": counted(lambda a, b: a and a == b),
        "across_languages": counted(lambda a, b: a and b and a != b),
    }
