import numpy as np
import pytest
from helpers import planted
from scipy.cluster import hierarchy

from semtasks.evaluation.bcubed import bcubed
from semtasks.stories.clustering import Points, cluster


def labels(vectors, cosine=0.5, *, days=None, within=None, writings=None, kept=((1.0,),), **options):
    vectors = np.array(vectors, np.float32) / np.linalg.norm(vectors, axis=1, keepdims=True)
    days, writings = np.array(days or [None] * len(vectors), float), np.array(writings or [0] * len(vectors))
    groups = cluster(Points(vectors, writings, np.array(kept), days), cosine, within, **options)
    assert sorted(np.concatenate(groups)) == list(range(len(vectors)))
    found = {int(member): int(min(group)) for group in groups for member in group}
    return [found[at] for at in range(len(vectors))]


def stories(sizes, within, between):
    """Vectors with just these cosines."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    cosines = np.where(owner[:, None] == owner, within, between)
    np.fill_diagonal(cosines, 1)
    return np.linalg.cholesky(cosines)


@pytest.mark.parametrize("seed", range(5))
def test_small_stories_are_those_of_average_linkage(seed):
    vectors = np.random.default_rng(seed).normal(size=(30, 8))
    wanted = hierarchy.fcluster(hierarchy.linkage(vectors, "average", "cosine"), 0.5, "distance")
    assert bcubed(wanted.tolist(), labels(vectors)).score == 1


def test_an_article_on_two_stories_does_not_join_them():
    vectors = stories([3, 3], 0.9, 0.1)
    found = labels([*vectors, vectors.sum(0)])
    assert found[:6] == [0, 0, 0, 3, 3, 3] and found[6] in (0, 3)


def test_look_alikes_stay_apart_but_two_agencies_copies_do_not():
    assert set(labels(stories([6, 6], 0.8, 0.55))) == {0, 6}
    assert set(labels(stories([6, 6], 0.63, 0.6))) == {0}
    assert set(labels(stories([6, 6], 0.99, 0.7))) == {0}


def test_languages_that_keep_less_of_a_cosine_need_less():
    vectors, kept = stories([1, 1], 1, 0.45), [[1, 0.8], [0.8, 1]]
    assert labels(vectors, writings=[0, 1], kept=kept) == [0, 0]
    assert labels(vectors, writings=[1, 1], kept=kept) == [0, 1]


def test_an_undated_article_joins_a_story_but_bridges_no_dates():
    found = labels(stories([5], 0.9, 0), days=[0, 3, 100, 101, None], within=3)
    assert found[:4] == [0, 0, 2, 2] and found[4] in (0, 2)


def test_blocks_find_what_one_block_does_even_for_a_story_larger_than_a_block():
    vectors, truth = planted(1200, 96, largest=150)
    assert max(np.bincount(truth)) > 100
    whole = labels(vectors)
    assert bcubed(truth, whole).score > 0.97
    assert bcubed(whole, labels(vectors, block=100)).score > 0.99
    days = np.random.default_rng(0).integers(30, size=1200)
    found = np.array(labels(vectors, block=100, days=days.tolist(), within=5))
    assert max(np.ptp(days[found == story]) for story in set(found)) == 5
