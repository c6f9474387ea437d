"""The short model card in a run of `train-stories`."""

import html

from semtasks.evaluation.metrics import show
from semtasks.run.stories import StoryRecord

SCORE_COLUMNS = ["Model", "B-cubed F1 [95% interval]", "Precision", "Recall"]


def score_rows(record: StoryRecord) -> list[list[str]]:
    return [[one.model, show(one.f1, one.ci95), show(one.precision), show(one.recall)] for one in record.scores]


def story_card(record: StoryRecord) -> str:
    start = f"It went on from {_code(record.started_from)}." if record.started_from else "It was fitted from scratch."
    files = [
        [role, _code(file.name), f"{file.articles:,}", f"{file.stories:,}", f"{file.feeds:,}"]
        for role, used in (("train", record.train), ("dev", record.dev))
        for file in used
    ]
    lines = [
        "# A semtasks model for stories",
        "",
        f"This is a scorer for the vectors of {_code(record.encoder)}, at the revision {_code(record.revision)}.",
        f"{start} The seed was {record.seed}. It holds no article text, and not the encoder's weights.",
        "",
        "    semtasks group ARTICLES --model THIS_FOLDER --out stories.csv",
        "",
        *_table(["Data", "File", "Articles", "Stories", "Feeds"], files),
        "",
        "These are the scores on the dev stories, which it was not fitted on.",
        "",
        *_table(SCORE_COLUMNS, score_rows(record)),
    ]
    return "\n".join(lines) + "\n"


def _code(text: str) -> str:
    return f"<code>{html.escape(' '.join(text.split()))}</code>".replace("|", "&#124;")


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    return [f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows]]
