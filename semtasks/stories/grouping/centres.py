"""The features of two groups that come from their mean vectors, which say what each one's articles have in common."""

import numpy as np

from semtasks.stories.grouping.features import Features
from semtasks.stories.grouping.groups import LARGE, Groups
from semtasks.stories.grouping.vectors import Directions


def compare(vectors: Directions, groups: Groups, pairs: np.ndarray) -> Features:
    """Two parts of one story are about as close to each other as the articles of each are among themselves."""
    asked, places = np.unique(pairs, return_inverse=True)
    centres = vectors.sums(groups.averaging(asked, len(vectors)))[places.reshape(pairs.shape)]
    between, squares = np.einsum("ij,ij->i", *centres), np.einsum("gij,gij->gi", centres, centres)
    counts = groups.sizes[pairs].clip(max=LARGE)
    within = np.where(counts > 1, (counts * squares - 1) / (counts - 1).clip(min=1), np.nan)
    against = vectors.raised(between) - vectors.raised(within).astype(np.float32)
    return {
        "centres_cosine": vectors.raised(between / np.sqrt(squares.prod(0) + 1e-6)),
        "against_looser_group": np.nan_to_num(np.fmax(*against)),
        "against_tighter_group": np.nan_to_num(np.fmin(*against)),
    }
