"""A .txt file of articles: one in all, one a line, or an archive's export."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from semtasks.data import limits
from semtasks.data.cells import Row
from semtasks.data.formats import decoding, nexis
from semtasks.data.notices import Notices
from semtasks.data.options import ReadOptions
from semtasks.data.places import Place

_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»“)\]」]*$")
_SHORT = 120
_LOOKED_AT = 200


def rows(path: Path, options: ReadOptions, notices: Notices, *, alone: bool) -> Iterator[Row]:
    """`alone` says that this is the only text file given. One among many is an article, unless `options` say not."""
    lines = decoding.lines(path, decoding.detect_encoding(path, options.encoding, notices))
    top = list(itertools.islice(lines, _LOOKED_AT))
    lines, by_line = itertools.chain(top, lines), options.txt == "lines"
    if options.txt == "auto" and nexis.is_export(top):
        yield from nexis.rows(str(path), lines)
        return
    if options.txt == "auto" and sum(bool(line.strip()) for line in top) > 1:
        listed = _looks_like_a_list([line.strip() for line in "".join(top).strip().split("\n")])
        if by_line := listed and alone:
            notices.say(f'{path} was read as one article a line; if it is a single article, give `txt="whole"`')
        elif alone:
            notices.say(f'{path} was read as a single article; if it has one a line, give `txt="lines"`')
        elif listed:
            remedy = 'If they have one a line, give `txt="lines"`'
            notices.count(Place(str(path)), "of several lines were each read as one article", remedy, "text file(s)")
    if by_line:
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield Place(str(path), number), {"text": line}
        return
    text = ""
    for line in lines:
        if len(text := text + line) > limits.ROW_SIZE:
            raise Place(str(path)).error(limits.ROW_TOO_LONG)
    yield Place(str(path)), {"text": text}


def _looks_like_a_list(lines: list[str]) -> bool:
    """An article shows itself by gaps between paragraphs, by a headline above sentences, or by wrapped lines."""
    filled = list(filter(None, lines))
    unfinished = [len(line) < _SHORT and not _SENTENCE_END.search(line) for line in filled]
    gaps = len(lines) - len(filled)
    wrapped = sum(cut and line[0].islower() for cut, line in zip(unfinished, filled[1:], strict=False))
    headline = unfinished[0] and 2 * sum(unfinished[1:]) < len(filled) - 1
    return not (headline or 4 * gaps >= len(filled) or (4 * wrapped >= len(filled) and not filled[0][0].islower()))
