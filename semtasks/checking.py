"""`data check`: what was read from a file, and what would hurt training."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from semtasks.data.formats import markup
from semtasks.data.options import PathName, ReadOptions
from semtasks.data.records import (
    PLACEHOLDER,
    TASK_NAMES,
    Entry,
    Pair,
    Place,
    Question,
    Record,
    Scale,
    Task,
    direction,
    rows_listing,
)
from semtasks.data.records.articles import ArticleFile, holds_articles
from semtasks.data.records.gold import Gold
from semtasks.data.records.quality import Survey, language_warning
from semtasks.data.records.reading import DataFile
from semtasks.data.records.splitting import overlap_warning
from semtasks.errors import InputError, listing, quote
from semtasks.run.settings import TaskSettings
from semtasks.training.choices import choose

_NO_GAP = f'lack the single {PLACEHOLDER} that the cloze head needs (`head="classifier"` takes them)'
_COUNTED = {
    "no_article": "Pages with no article",
    "no_text": "Articles with no text",
    "no_date": "Articles with no date",
    "furniture": "Articles with boilerplate, which grouping ignores",
}


@dataclass(frozen=True)
class DataCheck:
    task: Task | Literal["stories"]
    n: int
    """The rows usable for training, or the articles."""
    skipped: int
    warnings: list[str]
    skipped_rows: dict[str, list[int]]
    columns: dict[str, str]
    labels: dict[str, int]
    languages: dict[str, int]
    cut: Mapping[str, object] | None
    scale: str | None = None
    """The scale that the scores of pairs were taken to be on."""
    reader_warnings: int = 0
    """How many of the first `warnings` were already given while reading."""
    example: dict[str, str] = field(default_factory=dict)
    """For articles, the start of the first value that was taken for each field."""
    counts: dict[str, int] = field(default_factory=dict)
    """For articles, the numbers of `no_article` (pages), `no_text`, `no_date` and `furniture` (boilerplate)."""

    def lines(self) -> list[str]:
        def counts(found: Mapping[str, object], between: str = ": ") -> str:
            return listing([f"{key}{between}{value}" for key, value in found.items()], 30)

        columns = f"Columns: {counts(self.columns, '=')}"
        languages = [f"Languages: {counts(self.languages)}"] if self.languages else []
        if self.task == "stories":
            taken = [
                f"  {name}: from {column}, as in {quote(self.example.get(name, ''), 70)}"
                for name, column in self.columns.items()
            ]
            tallies = [f"{_COUNTED[name]}: {count:,}" for name, count in self.counts.items()]
            tallies += [f"  as in {quote(self.example['furniture'], 70)}"] if "furniture" in self.example else []
            return [f"Read: {self.n:,} articles, {self.skipped:,} skipped", *taken, *languages, *tallies]
        cut = "give `max_length` or `model` to count it"
        if self.cut:
            cut = "{rows:,} rows, {token_share:.0%} of all tokens, at {max_length} tokens of {model}".format_map(
                self.cut
            )
        return [
            f"Read: {self.n:,} usable {TASK_NAMES[self.task]}, {self.skipped:,} skipped",
            columns,
            f"Labels: {counts(self.labels) or 'none'}",
            *([direction.statement(Scale.parse(self.scale))] if self.scale else []),
            *languages,
            f"Cut: {cut}",
        ]


def data_check(
    file: PathName,
    *,
    dev: PathName | None = None,
    model: PathName | None = None,
    head: str | None = None,
    max_length: int | None = None,
    scale: str | None = None,
    read: ReadOptions | None = None,
) -> DataCheck:
    """Read `file` as training would. With `model` or `max_length`, also count what is cut; that loads a tokenizer."""
    flags = {"model": model, "head": head, "max_length": max_length, "scale": scale}
    # The other arguments are about training, so with one the file was meant as questions or pairs.
    if not (dev or any(flags.values()) or (read and (read.articles or read.texts))) and holds_articles(file, read):
        return _collection(ArticleFile(file, read))
    data = DataFile(file, read)
    choices = choose(data.task, None, flags)
    settings = choices.shared
    gold = Gold(data, data.labelled(settings.score_scale))
    everything = list(gold.records)
    if complaint := gold.outside(settings.score_scale):
        raise InputError(complaint)
    gold.skip_unlabelled()
    gold.skip_incomplete()
    gold.merge_repeats(data.options.duplicates)
    survey, records = Survey(everything), gold.records
    labels = _label_counts(records, settings.score_scale)
    warnings = [*gold.skip_messages(), *survey.warnings(), *_content_warnings(data, records, labels)]
    warnings += filter(None, [direction.upside_down_warning(records, settings.score_scale)])
    if not records:
        warnings.append(gold.why_empty())
    elif "no label" in gold.skipped:
        warnings.append("training refuses rows without a label unless given `skip_unlabelled=True`")
    if model:
        warnings += filter(None, [language_warning(everything, settings.model)])
    if dev:
        other = DataFile(dev, read).expect(data.task, str(file))
        warnings += filter(None, [overlap_warning(everything, list(other))])
    options = {f"option_{index}": name for index, name in enumerate(data.layout.options)}
    return DataCheck(
        task=data.task,
        n=len(records),
        skipped=len(everything) - len(records),
        warnings=[*data.notices.said, *warnings],
        skipped_rows=gold.skipped,
        columns=data.layout.names | options,
        labels=labels,
        languages=dict(Counter(r.languages for r in records if isinstance(r, Pair) and r.languages).most_common()),
        cut=_cut(choices.settings, records or everything) if model or max_length else None,
        scale=str(settings.score_scale) if data.task == "sim" else None,
        reader_warnings=len(data.notices.said),
    )


def _collection(file: ArticleFile) -> DataCheck:
    entries = file.entries("text")
    if not entries:
        raise InputError(file.why_empty())
    example: dict[str, str] = {}
    for entry in entries:
        article = entry.article
        values = {"title": article.title, "text": article.text, "lang": article.language, "id": entry.given_id}
        values |= {"date": entry.date, "updated": entry.updated, "url": entry.url, "source": entry.source}
        values |= {"story": entry.story}
        example = {name: value[:200] for name, value in values.items() if value} | example
    with_boilerplate, commonest = _boilerplate(entries)
    example |= {"furniture": commonest} if with_boilerplate else {}
    return DataCheck(
        task="stories",
        n=len(entries),
        skipped=sum(map(len, file.notices.left_out.values())),
        warnings=file.notices.said,
        skipped_rows=file.notices.left_out,
        columns=file.columns,
        labels={},
        languages=dict(Counter(filter(None, (entry.article.language for entry in entries))).most_common()),
        cut=None,
        reader_warnings=len(file.notices.said),
        example=example,
        counts={
            "no_article": file.notices.total(markup.NO_ARTICLE),
            "no_text": sum(not entry.article.whole for entry in entries),
            "no_date": sum(not entry.date for entry in entries),
            "furniture": with_boilerplate,
        },
    )


def _boilerplate(entries: list[Entry]) -> tuple[int, str]:
    """How many articles hold passages that repeat across unrelated ones, and the commonest such passage."""
    from semtasks.stories.intake import boilerplate

    articles = [boilerplate.without_outlet(entry) for entry in entries]
    found = boilerplate.find(articles)
    held = [
        [passage.strip() for passage in boilerplate.passages(article.whole) if boilerplate.key(passage) in found]
        for article in articles
    ]
    counts = Counter(passage for passages in held for passage in passages)
    return sum(map(bool, held)), max(counts, key=counts.__getitem__, default="")[:200]


def _label_counts(records: list[Record], scale: Scale) -> dict[str, int]:
    """Scores are counted at the nearest of four evenly spaced points of their scale."""
    points = Counter(
        scale.from_task(math.floor(scale.to_task(r.label) + 0.5)) if isinstance(r, Pair) else r.label
        for r in records
        if r.label is not None
    )
    return {f"{point:.3g}": count for point, count in sorted(points.items())}


def _content_warnings(data: DataFile, records: list[Record], labels: dict[str, int]) -> list[str]:
    first: dict[object, Record] = {}
    faults: dict[str, list[Place]] = {}
    for record in records:
        key = frozenset((record.first, record.second)) if isinstance(record, Pair) else record.inputs
        earlier = first.setdefault(key, record)
        if earlier is not record:
            fault = "duplicate an earlier row" + (" with another label" if earlier.label != record.label else "")
            faults.setdefault(fault, []).append(record.place)
        if isinstance(record, Question) and record.question.count(PLACEHOLDER) != 1:
            faults.setdefault(_NO_GAP, []).append(record.place)
    warnings = [f"{data.path}: {len(rows):,} row(s) {fault}: {rows_listing(rows)}" for fault, rows in faults.items()]
    if len(records) >= 20 and max(labels.values()) > 0.75 * len(records):
        warnings.append(
            f"{data.path}: the labels are unbalanced: {max(labels.values()):,} of {len(records):,} are alike"
        )
    return warnings


def _cut(settings: TaskSettings, records: list[Record]) -> dict[str, str | float]:
    from semtasks.encoders.batching import windows
    from semtasks.heads.base import open_head

    plain = {"features": False, "siamese": False}
    head = open_head(settings.model_copy(update=plain))
    head.check(records)

    def sizes(max_length: int) -> list[int]:
        head.settings = head.settings.model_copy(update={"max_length": max_length})
        return [example.size for window in windows(records, 64) for example in head.encode(window)]

    kept, whole = sizes(settings.max_length), sizes(2**30)
    return {
        "model": settings.model,
        "max_length": settings.max_length,
        "rows": sum(a < b for a, b in zip(kept, whole, strict=True)),
        "token_share": 1 - sum(kept) / sum(whole),
    }
