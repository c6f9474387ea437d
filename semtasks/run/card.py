"""The short model card in a run folder."""

import html
import json
from pathlib import Path

from semtasks.data.records import TASK_NAMES
from semtasks.run.record import DataUsed, RunRecord


def _code(value: object) -> str:
    return f"<code>{html.escape(json.dumps(value, ensure_ascii=False))}</code>".replace("|", "&#124;")


def _trained_on(dev: DataUsed) -> list[str]:
    if dev.all_trained_on:
        return ["It has trained on every dev row, so these are training scores."]
    return [f"The scores leave out the {dev.trained_on:,} dev rows that it has trained on."] if dev.trained_on else []


def model_card(record: RunRecord) -> str:
    settings = record.settings
    metric = settings.metric.capitalize()
    chosen = "the best on the dev data, so that score is a little high" if settings.keep == "best" else "the last"
    lines = [
        f"# A semtasks model for {TASK_NAMES[settings.task]}",
        "",
        f"{_code(settings.model)} with the {settings.head} head, fine-tuned on {record.device} in {record.precision}.",
        *([f"The model's revision was {_code(record.model_revision)}."] if record.model_revision else []),
        *filter(None, [record.terms]),
        "",
        "    semtasks predict DATA --model THIS_FOLDER --out predictions.csv",
        "",
        "| Data | Files | Rows |",
        "| --- | --- | --- |",
        *(
            f"| {role} | {_code([Path(name).name for name in used.files])} | {used.rows} |"
            for role, used in record.data.items()
        ),
        "",
        f"| Epoch | Training loss | {metric} on dev |",
        "| --- | --- | --- |",
        *(f"| {e.epoch} | {e.loss:.4f} | {'undefined' if e.dev is None else f'{e.dev:.4f}'} |" for e in record.epochs),
        "",
        f"Epoch {record.kept_epoch} was kept: {chosen}.",
        *_trained_on(record.data["dev"]),
        "",
        "| Setting | Value |",
        "| --- | --- |",
        *(f"| {name} | {_code(value)} |" for name, value in settings.model_dump().items()),
    ]
    return "\n".join(lines) + "\n"
