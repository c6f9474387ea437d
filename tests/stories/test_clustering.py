import numpy as np
import pytest
from scipy.cluster import hierarchy

from semtasks.evaluation.bcubed import bcubed
from semtasks.stories import neighbours
from semtasks.stories.clustering import Limits, cluster
from semtasks.stories.profiles import unit


def labels(vectors, limits, days=None, start=None):
    """With the cosine as the chance."""
    vectors, everyone = unit(np.array(vectors, np.float32)), np.arange(len(vectors))

    def chances(pairs):
        return np.prod(vectors[pairs], 0).sum(1)

    links, days = (
        neighbours.distinct(neighbours.by_vector(vectors, everyone)),
        np.array(days or [None] * len(vectors), float),
    )
    return cluster(
        everyone if start is None else np.array(start), links, chances(links), vectors, days, chances, limits
    )


def planted(sizes, noise, width=64):
    generator, stories = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    centres, scatter = (unit(generator.normal(size=(count, width))) for count in (len(sizes), len(stories)))
    return unit(centres[stories] + noise * scatter).astype(np.float32), stories


@pytest.mark.parametrize("seed", range(5))
def test_small_stories_are_those_of_average_linkage(seed):
    vectors = np.random.default_rng(seed).normal(size=(30, 8))
    wanted = hierarchy.fcluster(hierarchy.linkage(vectors, "average", "cosine"), 0.5, "distance")
    assert bcubed(wanted.tolist(), labels(vectors, Limits(0.5)).tolist()).score == 1


def test_an_article_on_two_stories_does_not_join_them():
    vectors, _ = planted([3, 3], 0.2)
    found = labels([*vectors, vectors.sum(0)], Limits(0.5))
    assert len(set(found[:3])) == len(set(found[3:6])) == 1 and len(set(found)) == 2


def test_stories_far_larger_than_a_block_or_a_neighbourhood_stay_whole():
    vectors, stories = planted([700, 200, 30, *[2] * 50, *[1] * 300], 0.5)
    assert bcubed(stories.tolist(), labels(vectors, Limits(0.6)).tolist()).score == 1


def test_no_story_spans_more_days_than_the_limit_even_through_an_undated_article():
    found = labels(planted([5], 0.2)[0], Limits(0.5, 3), [0, 3, 100, 101, None])
    assert found[0] == found[1] != found[2] == found[3] and len(set(found)) == 2
    days = np.random.default_rng(0).integers(30, size=400)
    found = labels(planted([400], 0.4)[0], Limits(0.5, 5), days.tolist())
    assert max(np.ptp(days[found == story]) for story in set(found)) == 5


def test_given_groups_never_split_and_what_must_be_apart_never_joins():
    vectors, _ = planted([200, 1], 0.3)
    found = labels(vectors, Limits(-1, apart=np.array([[0], [150]])), start=[*range(200), 7])
    assert found[7] == found[200] and found[0] != found[150] and len(set(found)) == 2


def test_near_copies_are_found_among_too_many_to_compare_all():
    vectors, stories = planted([2] * 6000, 0.055)
    first, second = neighbours.distinct(neighbours.by_vector(vectors, np.arange(len(vectors))))
    assert (stories[first] == stories[second]).sum() == 6000


def test_the_nearest_are_exact_where_all_are_compared():
    vectors, _ = planted([1] * 500, 0)
    rows, columns = neighbours.by_vector(vectors, np.arange(500), 4)
    assert np.array_equal(columns.reshape(500, 5), np.argsort(-vectors @ vectors.T)[:, :5]) and len(rows) == 2500
