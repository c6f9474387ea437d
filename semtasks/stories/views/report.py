"""The report: one page that needs no other file. Its script draws only the stories that are looked at."""

import base64
import hashlib
from pathlib import Path

import jinja2
import pandas as pd

from semtasks.data.options import PathName
from semtasks.data.records import languages
from semtasks.data.writing import write_text

_LONGEST_TITLE = 300
_LONGEST_LINE = 120
_SCRIPTS = ["report_query.js", "report_times.js", "report_drawing.js", "report.js"]
_ARTICLE_COLUMNS = ["id", "story", "title", "line", "lang", "date", "url", "source", "copy_of", "junk", "new"]
_STORY_COLUMNS = ["story", "status", "headline", "size", "reports", "first", "latest", "first_source", "merged"]


def write_report(path: PathName, name: str, articles: pd.DataFrame, stories: pd.DataFrame, note: str = "") -> None:
    """Show `stories`, each with its rows of `articles`, and the junk. Other stories' articles stay out of the file.

    `note` stands under the heading, to say how the stories were grouped or chosen.
    """
    articles = articles[articles["story"].isin(stories["story"]) | articles["junk"].astype(bool)]
    articles, stories = (table.astype(object).where(table.notna(), "") for table in (articles, stories))
    titles = [_shortened(title, _LONGEST_TITLE) for title in articles["title"]]
    lines = [_line(title, text) for title, text in zip(articles["title"], articles["text"], strict=True)]
    headlines = [_shortened(headline, _LONGEST_TITLE) for headline in stories["headline"]]
    data = {
        "articles": articles.assign(title=titles, line=lines)[_ARTICLE_COLUMNS].to_dict("list"),
        "stories": stories.assign(headline=headlines)[_STORY_COLUMNS].to_dict("list"),
        "languages": {code: languages.english_name(code) for code in sorted(set(articles["lang"]) - {""})},
    }
    template, style = _source("report.html"), _source("report.css")
    script = "\n".join(['"use strict";', *map(_source, _SCRIPTS)])
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    parts = {"name": name, "note": note, "data": data, "style": style, "script": script, "script_hash": script_hash}
    write_text(path, environment.from_string(template).render(parts))


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _line(title: str, text: str) -> str:
    """How the text begins, after the title if its first line only repeats that."""
    first, _, rest = text.lstrip().partition("\n")
    return _shortened(rest if first.strip() == title.strip() else text, _LONGEST_LINE)


def _shortened(text: str, longest: int) -> str:
    text = " ".join(text.split(maxsplit=longest)[:longest])
    if len(text) <= longest:
        return text
    space = text.rfind(" ", longest - 20, longest)  # some scripts have none
    return text[: space if space > 0 else longest] + "…"
