"""Reprints of one text. A reprint adds or drops words around the same facts, where a template swaps the facts."""

from collections import Counter

import numpy as np
from rapidfuzz.distance import LCSseq
from scipy.cluster.hierarchy import DisjointSet

from semtasks.stories import words
from semtasks.stories.profiles import Profiles

_BANDS = 8
_OPENING = 60
_SHARED = 0.4
"""Of their openings' words, as the hashes estimate it."""
_FAILURES = 3
"""Two articles that are each no copy of so many others, which are more like them, are not tried."""
_HEADLINE = 25
_SHORTEST = 7
_KEPT = 0.8
_CREDIT = 12
_OTHER_FACTS = 8


def originals(profiles: Profiles, new: int, within: float | None = None) -> np.ndarray:
    """For each of the first `new` articles, the last of its set of copies, which is an old one if there is any."""
    sets, failures = DisjointSet(range(len(profiles))), Counter[int]()
    for pair in _alike(profiles).T.tolist():
        if pair[0] >= new or sets.connected(*pair) or min(failures[at] for at in pair) >= _FAILURES:
            continue
        if within is not None and np.unique(profiles.days[pair]).size > 1:
            continue  # each day's copy is a report of its own, which the limit on days may part from the rest
        if is_reprint(*map(profiles.terms_of, pair)):
            sets.merge(*pair)
        else:
            failures.update(pair)
    last = {sets[at]: at for at in range(len(profiles))}
    return np.array([last[sets[at]] for at in range(new)])


def _alike(profiles: Profiles) -> np.ndarray:
    """[2, pairs] whose openings have many of the same words, by MinHash, the most alike first."""
    factors = np.arange(1, 4 * _BANDS, 2, dtype=np.uint32) ** 3 * np.uint32(2_654_435_761)
    least = np.full((len(profiles), len(factors)), 2**32 - 1, np.uint32)
    whole = np.zeros(len(profiles), np.uint32)
    for part, terms, owners in profiles.in_parts():
        used = (terms["at"] < _OPENING) & (terms["rarity"] >= 30)
        np.minimum.at(least[part], owners[used], terms["id"][used, None] * factors)
        np.add.at(whole[part], owners, terms["id"])
    found = []
    for band in (whole, *(least[:, ::2] ^ least[:, 1::2] >> 7).T):
        order = np.lexsort([np.nan_to_num(profiles.days), whole, band])
        for step in (1, 2):
            same = band[order[step:]] == band[order[:-step]]
            found.append(np.sort([order[step:][same], order[:-step][same]], 0).astype(np.int64))
    low, high = np.concatenate(found, 1)
    pairs, counts = np.unique(low << 32 | high, return_counts=True)
    pairs = np.stack(np.divmod(pairs[np.argsort(-counts, kind="stable")], 2**32))
    return pairs[:, np.equal(*least[pairs]).mean(1) >= _SHARED]


def is_reprint(one: np.ndarray, other: np.ndarray) -> bool:
    """From the terms of two articles."""
    if len(one) and np.array_equal(one, other):
        return True
    texts = [terms[terms["at"] != words.TITLE_ONLY] for terms in (one, other)]
    short, long = sorted((text[np.argsort(text["at"])] for text in texts), key=len)
    first, second = short["id"].tolist(), long["id"].tolist()
    needed = len(short) * (_KEPT if len(short) > _HEADLINE else 1)
    if len(short) < _SHORTEST or LCSseq.similarity(first, second) < needed:
        return False
    blocks = LCSseq.editops(first, second).as_matching_blocks()[:-1]
    if len(short) <= _HEADLINE:  # one word put in can turn it round, and the same few words can stand under any title
        return len(blocks) == 1 and (len(short) > _CREDIT or len(short) == min(len(one), len(other)))
    facts = [_own_facts(short, long), _own_facts(long, short)]
    ends = (0, 0)
    for block in blocks:
        gaps = facts[0][ends[0] : block.a], facts[1][ends[1] : block.b]
        is_credit = ends == (0, 0) and min(map(len, gaps)) <= _CREDIT and _can_be_credit(short, facts[0], block.a)
        if any(gaps[0]) and any(gaps[1]) and not is_credit:
            return False
        ends = (block.a + block.size, block.b + block.size) if block.size > 2 or ends != (0, 0) else ends
    return True


def _can_be_credit(terms: np.ndarray, own: list[bool], length: int) -> bool:
    """Whether a text's first words can be a byline, and not its subject: they don't recur, and other facts follow."""
    others = words.are_facts(terms[length:], words.NAME)
    return others.sum() >= _OTHER_FACTS and not (terms["count"][:length][own[:length]] > 1).any()


def _own_facts(terms: np.ndarray, others: np.ndarray) -> list[bool]:
    known = set(others["id"].tolist())
    could_be = words.are_facts(terms, words.TELLING)
    return [could and word not in known for word, could in zip(terms["id"].tolist(), could_be.tolist(), strict=True)]
