"""`augment-backtranslate`: new training rows whose articles have been through another language."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from semtasks import console
from semtasks.augment.apertium import Apertium
from semtasks.augment.cache import TranslationCache
from semtasks.augment.routes import Routes, choose_routes
from semtasks.augment.translator import Backend, Failure, Translator
from semtasks.data.cells import Cells
from semtasks.data.options import PathName, ReadOptions, check_choice, naming
from semtasks.data.records import Article, Place, Question, Record, article_hash, rows_listing
from semtasks.data.records.columns import ID_FIELD, Layout
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import check_output, table_format, write_rows
from semtasks.errors import InputError, SemtasksError, listing

_ROWS_AT_ONCE = 16
_SERVICES = ("google", "libre")


@dataclass(frozen=True)
class Augmented:
    path: Path
    written: int
    skipped: dict[str, int]
    """How many rows were left out, for each reason."""


def augment_backtranslate(
    file: PathName,
    *,
    out: PathName,
    via: str | Sequence[str] = (),
    source: str | None = None,
    backend: str = "local",
    url: str | None = None,
    model: str | None = None,
    cache: PathName | None = None,
    workers: int = 3,
    rate: float = 4,
    timeout: float = 30,
    retries: int = 4,
    device: str = "auto",
    batch_size: int = 16,
    read: ReadOptions | None = None,
) -> Augmented:
    """Write a new row for each row of `file` and each language of `via`.

    Without `via`, an article goes through French, or Spanish for Apertium, or else another language that the translator
    has. Text leaves the machine only if `backend` names a service: "google" or "libre".
    """
    check_choice("`backend`", backend, ("local", "apertium", *_SERVICES))
    if (url and backend not in _SERVICES) or (model and backend != "local"):
        raise InputError('`model` goes with `backend="local"`, and `url` with `backend="libre"`')
    data = DataFile(file, read)
    check_output(out, [*data.inputs, model])
    table_format(out)
    chosen: Backend
    if backend == "local":
        from semtasks.augment.local_models import Local

        chosen = Local(model, device, batch_size)
    elif backend == "apertium":
        chosen = Apertium()
    else:
        from semtasks.augment.services import Google, Libre, Pace

        chosen = (Google if backend == "google" else Libre)(url, Pace(workers, rate, timeout, retries))
    return backtranslate(data, out, [via] if isinstance(via, str) else list(via), source, chosen, cache)


def backtranslate(
    data: DataFile,
    out: PathName,
    vias: list[str],
    source: str | None,
    backend: Backend,
    cache: PathName | None,
) -> Augmented:
    header: dict[str, None] = {}
    spoken: dict[str, None] = {}
    row_count = 0
    for record, row, layout in data.rows():
        sides = _articles(record, source)
        header.update(dict.fromkeys(_new_row(record, row, layout, sides, suffix="", via="")))
        spoken.update((article.language, None) for article in sides.values() if article.text)
        row_count += 1
    if not spoken:
        raise InputError(
            f"{data.path}: no row has an article to translate; if one of {listing(data.header, 20)} holds it, "
            f"give {naming('article' if data.task == 'mc' else 'text1')}"
        )
    routes_by_via = choose_routes(backend, list(spoken), vias)
    total = row_count * len(routes_by_via)
    skipped: defaultdict[str, list[Place]] = defaultdict(list)

    def rows(translator: Translator, meter: console.Meter) -> Iterator[Cells]:
        stream = data.rows()
        while window := list(itertools.islice(stream, _ROWS_AT_ONCE)):
            articles = [_articles(record, source) for record, _, _ in window]
            for via, routes in routes_by_via.items():
                done = _round_trips(translator, [article for group in articles for article in group.values()], routes)
                for (record, row, layout), group in zip(window, articles, strict=True):
                    results = {side: done[article] for side, article in group.items()}
                    good = {side: result for side, result in results.items() if isinstance(result, Article)}
                    if failures := [result for result in results.values() if isinstance(result, Failure)]:
                        skipped[failures[0].reason].append(record.place)
                    else:
                        pivots = dict.fromkeys(routes[article.language] for article in good.values())
                        yield _new_row(record, row, layout, good, suffix=via, via="+".join(pivots))
                meter.advance(len(window))
        if sum(map(len, skipped.values())) == total:
            _report(data, translator, skipped)
            reasons = _counts({reason: len(found) for reason, found in skipped.items()})
            raise SemtasksError(
                f"no row could be translated ({reasons}), so nothing was written; try another `via`, "
                f"check the languages, or {backend.alternative}"
            )

    with closing(TranslationCache(cache)) as store, console.Meter("Translating", total, "rows") as meter:
        translator = Translator(backend, store)
        written = write_rows(out, list(header), rows(translator, meter), default=".jsonl")
    _report(data, translator, skipped)
    return Augmented(Path(out), written, {reason: len(found) for reason, found in skipped.items()})


def _articles(record: Record, source: str | None) -> dict[str, Article]:
    """By the suffix of their columns."""
    if isinstance(record, Question):
        return {"": Article(record.article, language=source or "en")}
    sides = {"1": record.first, "2": record.second}
    if not source and not all(article.language for article in sides.values()):
        raise record.place.error("an article's language is unknown; add lang1 and lang2 columns, or give `source`")
    return {side: Article(a.text, a.title, a.language or source or "") for side, a in sides.items()}


def _round_trips(translator: Translator, articles: list[Article], routes: Routes) -> dict[Article, Article | Failure]:
    done: dict[Article, Article | Failure] = {
        article: Failure("no route" if article.text else "no article") for article in articles
    }
    for language, pivot in routes.items():
        group = [article for article in done if article.language == language and article.text]
        texts = [article.text for article in group] + [article.title for article in group if article.title]
        back = dict(zip(texts, translator.round_trip(texts, language, pivot), strict=True))
        for article in group:
            text, title = back[article.text], back.get(article.title)
            # A title often comes back as it was, which is no reason to lose the row.
            title = title if isinstance(title, str) else article.title
            done[article] = Article(text, title, language) if isinstance(text, str) else text
    return done


def _new_row(record: Record, row: Cells, layout: Layout, new: dict[str, Article], *, suffix: str, via: str) -> Cells:
    fields: dict[str, str] = {"via": via}
    for position, (side, article) in enumerate(new.items()):
        fields[f"text{side}" if side else "article"] = article.text
        if article.title:
            fields[f"title{side}"] = article.title
        # A translation of a translation still points to the first original.
        earlier = record.sources[position : position + 1]
        fields[f"source_hash{side}"] = earlier[0] if earlier else article_hash(record.texts[position])
    id_field = ID_FIELD["mc" if isinstance(record, Question) else "sim"]
    if id_field in layout.names:
        fields[id_field] = f"{record.id}-{suffix}"
    return row | {layout.names.get(field, field): value for field, value in fields.items()}


def _counts(counts: Mapping[str, int]) -> str:
    return listing([f"{reason}: {count:,}" for reason, count in counts.items()])


def _report(data: DataFile, translator: Translator, skipped: dict[str, list[Place]]) -> None:
    if translator.bad_in_cache:
        console.warn(
            f"the cache held bad translations ({_counts(translator.bad_in_cache)}), which were asked for again"
        )
    if translator.bad_chunks:
        console.warn(
            f"some chunks were not translated ({_counts(translator.bad_chunks)}). They are not cached, so a rerun "
            "asks for them again"
        )
    for reason, rows in skipped.items():
        console.warn(f"{data.path}: {len(rows):,} row(s) left out ({reason}): {rows_listing(rows)}")
