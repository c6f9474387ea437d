"""The two usual ways to group articles. Each takes rows, and gives each one's story."""

import functools

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sentence_transformers import SentenceTransformer, util
from sklearn.feature_extraction.text import TfidfVectorizer

from semtasks import registry


def _texts(rows):
    return [f"{row.get('title') or ''}\n{row['text']}".strip() for row in rows]


def tf_idf(rows, cut=0.2):
    """Average linkage on TF-IDF cosines, which shrink towards half as the days between two articles grow."""
    vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(_texts(rows))
    dates = np.array([(row.get("date") or "NaT")[:10] for row in rows], "datetime64[D]")
    days = np.nan_to_num(abs(dates[:, None] - dates) / np.timedelta64(1, "D"))
    similar = (vectors @ vectors.T).toarray() * (0.5 + 0.5 * np.exp(-days / 7))
    return fcluster(linkage(squareform(1 - similar.clip(max=1), checks=False), "average"), 1 - cut, "distance").tolist()


@functools.cache
def _encoder():
    return SentenceTransformer(registry.lookup("minilm-multilingual").checkpoint)


def communities(rows, cut=0.65):
    """sentence-transformers' `community_detection` on multilingual MiniLM."""
    labels = np.arange(len(rows))  # an article in no community is a story of its own
    for members in util.community_detection(_encoder().encode(_texts(rows)), cut, min_community_size=2):
        labels[members] = members[0]
    return labels.tolist()
