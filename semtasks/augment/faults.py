"""What can be seen to be wrong with a translation without knowing either language."""

import itertools
import math
import re

SHORT = 40
"""Below this length, a text's translation can be of any length."""
_DENSE = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")  # one of these says what three letters do
_SENTENCE_END = re.compile(r"[.!?。！？؟।…]\W*$")
_BOUNDARY = re.compile(r"""[.!?؟।…]+["'”’»“)\]]*\s+|[。！？]+["”’」）]*\s*|\n\s*""")
_ABBREVIATION = re.compile(r"\b([A-Z]\w?)\.")  # Mr., U.S. or EE.UU., which the other language may spell out
_KEY = 10
_LOOP = 30
_FRAGMENT = 20
_WORD = 5

# Costs of an alignment, as negative log likelihoods (after Gale and Church, 1993).
_JOIN = 2.0
_DROP = 5.0
_VARIANCE = 3.0
_RATIO_SPREAD = 0.17
_BAND = 4


def _length(text: str) -> int:
    return len(text) + 2 * len(_DENSE.findall(text))


def fault(original: str, translation: str) -> str | None:
    if not any(map(str.isalnum, translation)):
        return "empty"
    if original.split() == translation.split():
        return "unchanged"
    length, ratio = _length(original), _length(translation) / _length(original)
    if _repeated(translation) > 2 * _repeated(original) + _LOOP or ratio > 2.5 + SHORT / length:
        return "loops"
    original = _ABBREVIATION.sub(r"\1 ", original)
    source, target = _sentences(original), _sentences(_ABBREVIATION.sub(r"\1 ", translation))
    unfinished = _SENTENCE_END.search(original[-20:]) and not _SENTENCE_END.search(translation[-20:])
    # Translators do forget a text's last full stop. Its last sentence then has its full share of the length.
    ends_alike = ratio > (0.72 if len(source) >= 8 else 0.97) and target[-1] / source[-1] / ratio > 0.75
    if length >= SHORT and (ratio < 0.55 - _WORD / length or (ratio < 1 and unfinished and not ends_alike)):
        return "cut short"
    return "drops sentences" if _drops(source, target) else None


def _repeated(text: str) -> int:
    """The length of the longest stretch that only repeats what stands right before it."""
    words = " ".join(text.casefold().split()) + " "
    latest: dict[str, int] = {}
    longest = at = 0
    while at + _KEY <= len(words):
        key, end = words[at : at + _KEY], at
        period = at - latest.get(key, at)
        latest[key] = at
        while period and end < len(words) and words[end] == words[end - period]:
            end += 1
        if period and end - at >= period:
            longest, at = max(longest, _length(words[at:end])), end
        else:
            at += 1
    return longest


def _sentences(text: str) -> list[int]:
    """Their lengths. The rule is cruder than a splitter's, so that it errs alike in both languages."""
    lengths: list[int] = []
    for start, end in itertools.pairwise([0, *(match.end() for match in _BOUNDARY.finditer(text)), len(text)]):
        size = _length(text[start:end])
        if lengths and min(size, lengths[-1]) < _FRAGMENT:
            lengths[-1] += size
        else:
            lengths.append(size)
    return lengths


def _drops(source: list[int], target: list[int]) -> bool:
    """Whether the sentences' lengths line up better with some left out than with any merging and splitting."""
    if len(target) >= len(source):
        return False
    gap = len(source) - len(target)
    if any(
        _same_but_for(source[:at] + source[at + gap :], target, sum(source[at : at + gap]))
        for at in range(len(target) + 1)
    ):
        return True
    ratio = sum(target) / sum(source)

    def cost(stretch: float, drop: float) -> float:
        prior = (math.log(ratio * stretch) / _RATIO_SPREAD) ** 2 / 2
        return prior + _align(source, [length / (ratio * stretch) for length in target], drop)

    whole = min(cost(stretch, math.inf) for stretch in (1, 1.05))
    return any(cost(stretch, _DROP) < whole - 1e-9 for stretch in (1.05, 1.15, 1.3, 1.5, 1.9))


def _same_but_for(kept: list[int], target: list[int], dropped: int) -> bool:
    """Whether each sentence matches its partner so closely that the dropped text can be in none of them."""
    ratio = sum(target) / sum(kept)
    misfits = (abs(b / ratio - a) - min(4 + a / 12, dropped / 5) for a, b in zip(kept, target, strict=True))
    return len(target) > 1 and 0.85 < ratio < 1.3 and all(misfit <= 0 for misfit in misfits)


def _align(source: list[int], target: list[float], drop: float) -> float:
    """The least cost of pairing runs of sentences in order, where a run of the source may be dropped."""
    ends, target_ends = [0, *itertools.accumulate(source)], [0, *itertools.accumulate(target)]
    surplus = len(source) - len(target)
    best = {(0, 0): 0.0}
    for i in range(len(source)):
        for j in range(max(i - surplus - _BAND, 0), min(i + _BAND, len(target)) + 1):
            if (i, j) not in best:
                continue
            longest = surplus + 3 if len(target) < 10 else 6
            for a, b in [*((a, b) for a in range(1, longest + 1) for b in (0, 1)), (1, 2), (1, 3), (2, 2)]:
                if i + a > len(source) or j + b > len(target):
                    continue
                one, other = ends[i + a] - ends[i], target_ends[j + b] - target_ends[j]
                if b:
                    # Heavy tails: a free translation of one sentence is no evidence against the rest.
                    misfit = 4 * math.log1p((one - other) ** 2 / (_VARIANCE * (one + other) / 2) / 8)
                    step = misfit + _JOIN * (a + b - 2)
                else:
                    step = drop + _JOIN * (a - 1)
                if best[i, j] + step < best.get((i + a, j + b), math.inf):
                    best[i + a, j + b] = best[i, j] + step
    return best.get((len(source), len(target)), math.inf)
