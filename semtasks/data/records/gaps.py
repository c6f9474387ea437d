"""The marks that data sets write for a gap, turned into the one @placeholder that the heads know."""

import re

from semtasks.data.records import PLACEHOLDER

# A letter or digit, but for the scripts without spaces, where a gap always touches its neighbours.
_LETTER = "[^\\W\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]"
_MARK = re.compile(
    rf"(?<!{_LETTER})(?:_++\d{{1,3}}_++|_++|[(（]\s+[)）]|XXXXX|(?i:@placeholder|@blank))(?!{_LETTER})"
    r"|_{3,}+|＿+|(?i:[\[<{](?:mask|blank|gap|placeholder)[\]>}]|\*\*blank\*\*)"
)
_UNDERSCORES = re.compile("_+")
_OTHER_GAP = "_"
_CLOSING = tuple(".,;:!?)")


def _spliced(before: str, after: str) -> str:
    """Data sets pad their marks with spaces, which a tokenizer would take for words."""
    left = " " if before != before.rstrip() and before.strip() else ""
    right = " " if after != after.lstrip() and after.strip() and not after.lstrip().startswith(_CLOSING) else ""
    return f"{before.strip()}{left}{PLACEHOLDER}{right}{after.strip()}"


def with_placeholder(question: str) -> str:
    """A question with its own @placeholder, with no mark or with several is left as it is."""
    marks = [] if PLACEHOLDER in question else list(_MARK.finditer(question))
    return _spliced(question[: marks[0].start()], question[marks[0].end() :]) if len(marks) == 1 else question


def find(article: str, wanted: int) -> list[tuple[int, int]]:
    """Where an article's gaps are. Underscores that touch a word count only if that gives the number `wanted`."""
    spans = [mark.span() for mark in _MARK.finditer(article)]
    loose = [mark.span() for mark in _UNDERSCORES.finditer(article)]
    return loose if len(spans) != wanted == len(loose) else spans


def questions(article: str, spans: list[tuple[int, int]]) -> list[str]:
    """Each gap's sentence. Its other gaps stay open, since filling them would give their answers away."""
    from semtasks.data.records.segmenting import split

    # As a word of the same length, a mark is never taken for the end of a sentence.
    masked = list(article)
    for a, b in spans:
        masked[a:b] = "X" * (b - a)
    found, start = [], 0
    for sentence in split("".join(masked)):
        end = start + len(sentence)
        inside = [(a, min(b, end)) for a, b in spans if start <= a < end]
        cuts = [start, *(edge for span in inside for edge in span), end]
        between = [re.sub(r"\s+", " ", article[a:b]) for a, b in zip(cuts[::2], cuts[1::2], strict=True)]
        for position in range(1, len(between)):
            found.append(_spliced(_OTHER_GAP.join(between[:position]), _OTHER_GAP.join(between[position:])))
        start = end
    return found
