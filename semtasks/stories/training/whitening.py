"""Fitting the linear map that vectors are compared through."""

from collections.abc import Sequence

import numpy as np

from semtasks.stories.grouping.groups import Groups
from semtasks.stories.grouping.space import Whitening
from semtasks.stories.training.shapes import Feed

_LARGEST_STORY = 10
"""A larger story counts as much as one of so many articles."""
_SHRINKAGE = 0.6
"""So many times the mean variance is added to that of every direction, so that none is stretched far."""


def fit_whitening(files: Sequence[Sequence[Feed]], origin: np.ndarray) -> Whitening:
    """Each file counts alike."""
    vectors = [np.concatenate([feed.profiles.vectors for feed in feeds]) for feeds in files]
    mean = np.mean([own.mean(0) for own in vectors], 0)
    deviations = [np.concatenate([_from_their_stories(feed) for feed in feeds]) for feeds in files]
    covariance = sum(own.T @ own / (np.square(own).sum() + 1e-9) for own in deviations)
    variances, directions = np.linalg.eigh(covariance)
    matrix = directions / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-12)
    squared_length = np.mean([np.square((own - mean) @ matrix).sum(1).mean() for own in vectors])
    return Whitening(origin, mean, (matrix / np.sqrt(squared_length)).astype(np.float32))


def _from_their_stories(feed: Feed) -> np.ndarray:
    """Each article's vector less its story's mean."""
    stories, vectors = Groups(feed.stories), feed.profiles.vectors
    sizes = stories.sizes[stories.labels, None].astype(np.float32)
    means = stories.reduce(np.add, vectors)[stories.labels] / sizes
    return (vectors - means) * np.sqrt((_LARGEST_STORY / sizes).clip(max=1))
