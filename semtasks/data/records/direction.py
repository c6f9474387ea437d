"""Whether a file's scores run the way that its scale says, judged by the words that each pair shares."""

import re
import statistics
from collections.abc import Sequence

from semtasks.data.records import Article, Pair, Record, Scale

_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]+")
_PAIRS = 1000
_CHARACTERS = 2000


def _words(article: Article) -> set[str]:
    return set(_WORD.findall(article.whole[:_CHARACTERS].casefold()))


def statement(scale: Scale) -> str:
    return f"Scale {scale}: {scale.meaning}. If yours differs, give `scale=FAR:CLOSE`."


def upside_down_warning(records: Sequence[Record], scale: Scale) -> str:
    shared, distance = [], []
    for record in records[:: len(records) // _PAIRS + 1]:
        if isinstance(record, Pair) and record.label is not None:
            first, second = _words(record.first), _words(record.second)
            shared.append(len(first & second) / max(len(first | second), 1))
            distance.append(scale.to_task(record.label))
    if len(shared) < 3 or len(set(shared)) < 2 or len(set(distance)) < 2:
        return ""
    r = statistics.correlation(shared, distance)
    if r < 0.15 or r * r * (len(shared) - 2) < 4 * (1 - r * r):  # weak, or within two standard errors of none
        return ""
    return (
        f"{records[0].place.file}: the scale may be reversed. With the scale {scale}, {scale.meaning}, but here the "
        f"pairs that share more words are scored as less alike (correlation {r:.2f}); if the scores run the other "
        f'way, give `scale="{Scale(scale.close, scale.far)}"`'
    )
