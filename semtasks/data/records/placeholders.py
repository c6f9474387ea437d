"""Words that a feed or a service puts in place of every article's text, such as "Only available in paid plans"."""

from collections import defaultdict
from dataclasses import replace

from semtasks.data.notices import Notices
from semtasks.data.records.drafts import LONGEST_PLACEHOLDER, Draft
from semtasks.errors import quote

_FEWEST_TITLES = 3


def replaced(drafts: list[Draft], notices: Notices) -> list[Draft]:
    """The rows of one file, each with its description, or its title alone, where its text is a placeholder."""
    sharing: defaultdict[str, list[Draft]] = defaultdict(list)
    for draft in drafts:
        if 0 < len(draft.entry.article.text) <= LONGEST_PLACEHOLDER:
            sharing[draft.entry.article.text].append(draft)
    found = {text for text, rows in sharing.items() if len(rows) > 1 and _is_placeholder(rows, len(drafts))}
    return [_without_text(draft, notices) if draft.entry.article.text in found else draft for draft in drafts]


def _is_placeholder(rows: list[Draft], total: int) -> bool:
    """Rows with one text are different articles if their descriptions say so, or if a whole feed has that text."""
    titles = {row.entry.article.title for row in rows}
    descriptions = {row.description for row in rows if row.description}
    whole_feed = len(rows) == total and all(row.entry.is_summary for row in rows)
    return (len(titles) > 1 and len(descriptions) > 1) or (whole_feed and len(titles) >= _FEWEST_TITLES)


def _without_text(draft: Draft, notices: Notices) -> Draft:
    entry = draft.entry
    remedy = "Their description or title was read instead"
    notices.count(entry.place, f"have the placeholder {quote(entry.article.text)} as their text", remedy)
    return replace(draft, entry=replace(entry, article=replace(entry.article, text=draft.description), is_summary=True))
