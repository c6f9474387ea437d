import numpy as np
import pytest
from scipy.cluster import hierarchy

from semtasks.evaluation.bcubed import bcubed
from semtasks.stories.grouping import centres, clustering
from semtasks.stories.grouping.clustering import Linkage, cluster
from semtasks.stories.grouping.groups import Groups
from semtasks.stories.grouping.ranking import Best, distinct, ranks
from semtasks.stories.grouping.vectors import Directions, unit


def labels(vectors, cut, *, days=None, within=np.inf, start=None, apart=((), ())):
    """With the mean cosine between two groups as their chance, which is average linkage."""
    vectors, everyone = unit(np.array(vectors, np.float32)), np.arange(len(vectors))

    def chances(groups, pairs):
        means = np.array([vectors[groups.labels == group].mean(0) for group in range(len(groups))])
        return np.prod(means[pairs], 0).sum(1)

    nearest = Best(len(vectors), 9)
    nearest.offer(slice(None), everyone, vectors @ vectors.T)
    links, days = distinct(nearest.pairs()), np.array(days or [None] * len(vectors), float)
    strengths = np.prod(vectors[links], 0).sum(1)
    linkage = Linkage(chances, cut, links, strengths, Directions([vectors]), days, within, np.array(apart, int))
    return cluster(everyone if start is None else np.array(start), linkage)


def planted(sizes, noise, width=64):
    generator, stories = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    middles, scatter = (unit(generator.normal(size=(count, width))) for count in (len(sizes), len(stories)))
    return unit(middles[stories] + noise * scatter).astype(np.float32), stories


@pytest.mark.parametrize("seed", range(5))
def test_where_no_pair_goes_before_a_surer_one_the_stories_are_those_of_scipys_average_linkage(seed, monkeypatch):
    monkeypatch.setattr(clustering, "_SLACK", 0)
    vectors = np.random.default_rng(seed).normal(size=(24, 8))
    wanted = hierarchy.fcluster(hierarchy.linkage(vectors, "average", "cosine"), 0.5, "distance")
    assert bcubed(wanted.tolist(), labels(vectors, 0.5).tolist()).score == 1


@pytest.mark.parametrize("sizes", [(1, 1), (1, 5), (2, 2), (2, 4), (3, 4), (6, 6), (4, 100), (50, 70)])
def test_a_sample_of_two_groups_repeats_no_pair_and_spreads_over_both(sizes):
    groups = Groups(np.random.default_rng(0).permutation(np.repeat([0, 1], sizes)))
    pairs, counts = groups.sample(np.array([[1], [0]]))
    assert len({*map(tuple, pairs.T)}) == counts.item() == min(12, sizes[0] * sizes[1])
    assert (groups.labels[pairs] == [[0], [1]]).all()
    assert [len(set(side)) for side in pairs] == [min(12, size) for size in sizes]


def test_the_centres_of_two_groups_give_the_cosines_worked_by_hand():
    """Two at right angles, and one halfway between them."""
    vectors, groups = Directions([unit(np.array([[1.0, 0], [0, 1], [1, 1]]))]), Groups(np.array([0, 0, 1]))
    found = centres.compare(vectors, groups, np.array([[0], [1]]))
    wanted = {"centres_cosine": 1, "against_looser_group": 0.5**0.5, "against_tighter_group": 0.5**0.5}
    assert {name: values.item() for name, values in found.items()} == pytest.approx(wanted, abs=0.01)


def test_an_article_on_two_stories_does_not_join_them():
    vectors, _ = planted([3, 3], 0.2)
    found = labels([*vectors, vectors.sum(0)], 0.5)
    assert len(set(found[:3])) == len(set(found[3:6])) == 1 and len(set(found)) == 2


def test_stories_far_larger_than_a_neighbourhood_stay_whole():
    vectors, stories = planted([700, 200, 30, *[2] * 50, *[1] * 300], 0.5)
    assert bcubed(stories.tolist(), labels(vectors, 0.6).tolist()).score == 1


def test_no_story_spans_more_days_than_the_limit_even_through_an_undated_article():
    found = labels(planted([5], 0.2)[0], 0.5, within=3, days=[0, 3, 100, 101, None])
    assert found[0] == found[1] != found[2] == found[3] and len(set(found)) == 2
    days = np.random.default_rng(0).integers(30, size=400)
    found = labels(planted([400], 0.4)[0], 0.5, within=5, days=days.tolist())
    assert max(np.ptp(days[found == story]) for story in set(found)) == 5


def test_given_groups_never_split_and_what_must_be_apart_never_joins():
    vectors, _ = planted([200, 1], 0.3)
    found = labels(vectors, -1, apart=[[0], [150]], start=[*range(200), 7])
    assert found[7] == found[200] and found[0] != found[150] and len(set(found)) == 2


@pytest.mark.parametrize("at_once", [1, 7, 100])
def test_the_best_are_those_of_a_full_sort_however_the_scores_come(at_once):
    scores, best = np.random.default_rng(0).normal(size=(20, 100)).astype(np.float32), Best(20, 5)
    for start in range(0, 100, at_once):
        best.offer(slice(None), np.arange(100)[start : start + at_once], scores[:, start : start + at_once])
    assert np.array_equal(best.names, np.argsort(-scores)[:, :5])


def test_ranks_count_within_each_owner_and_ties_keep_their_order():
    assert ranks(np.array([2, 0, 2, 0, 2]), np.array([1.0, -5, 7, 3, 1])).tolist() == [1, 1, 0, 0, 2]


def test_vectors_in_bytes_keep_their_cosines():
    vectors, _ = planted([50], 1, width=384)
    pairs = np.array(np.triu_indices(50, 1))
    assert Directions([vectors]).cosines(pairs) == pytest.approx(np.prod(vectors[pairs], 0).sum(1), abs=0.003)
