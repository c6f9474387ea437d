"""`group --report`: one page that needs no other file. Its script draws only the stories that are looked at."""

import base64
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from semtasks.data.options import PathName
from semtasks.data.records import languages
from semtasks.data.writing import write_text
from semtasks.stories.index import Listed

_LONGEST_TITLE = 300
_LIVE = re.compile(r"https?://\S+", re.IGNORECASE)


def write_page(
    path: PathName, title: str, summary: str, articles: Sequence[Listed], stories: Sequence[Sequence[int]]
) -> None:
    def row(article: Listed) -> list[str | bool]:
        headline, live = article.title or article.opening, bool(_LIVE.fullmatch(article.url))
        cut = headline if len(headline) <= _LONGEST_TITLE else headline[:_LONGEST_TITLE] + "…"
        return [article.id, cut, article.lang, article.date, article.url, live]

    def with_a_title_first(story: Sequence[int]) -> list[int]:
        first = next((at for at in story if articles[at].title), story[0])
        return [first, *(at for at in story if at != first)]

    script = Path(__file__).with_suffix(".js").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
        title=title,
        summary=summary,
        stories=[[row(articles[at]) for at in with_a_title_first(story)] for story in stories],
        languages={code: languages.english_name(code) for code in sorted({a.lang for a in articles} - {""})},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)
