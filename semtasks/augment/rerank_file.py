"""`rerank`: a file of questions with each article's sentences put in order of relevance."""

from collections.abc import Iterator
from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName, ReadOptions, check_batch_size, naming
from semtasks.data.records import Question
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import check_output, table_format, write_rows
from semtasks.encoders.processes import joined
from semtasks.errors import InputError, explaining_memory


def rerank(
    file: PathName,
    *,
    out: PathName,
    model: str = "bert-large",
    layer: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int = 64,
    read: ReadOptions | None = None,
) -> Path:
    """Write `file` to `out` with each article's sentences sorted by BERTScore F1 against its question."""
    data = DataFile(file, read).expect("mc", "rerank")
    target = check_output(out, [*data.inputs, model])
    table_format(out)
    check_batch_size(batch_size)
    header: dict[str, None] = {}
    total = articles = 0
    for record, row, _ in data.rows():
        header.update(dict.fromkeys(row))
        total, articles = total + 1, articles + any(record.texts)
    if not articles:
        raise InputError(f"{file}: no row has an article to re-rank; name its column with {naming('article')}")

    from semtasks.augment.bertscore import Reranker
    from semtasks.encoders.batching import windows
    from semtasks.encoders.runtime import Runtime

    def rows(reranker: Reranker, meter: console.Meter) -> Iterator[dict[str, object]]:
        for window in windows(data.rows()):
            ranked = reranker.rerank([record for record, _, _ in window if isinstance(record, Question)], meter.advance)
            for record, (_, row, layout) in zip(ranked, window, strict=True):
                yield row | {layout.names["article"]: record.article} if record.article else row

    with joined() as processes, explaining_memory("give a smaller `batch_size` or `model`"):
        runtime = Runtime.for_predicting(device, precision, processes)
        reranker = Reranker(str(model), runtime, layer, batch_size)
        reranker.packing.pack()
        console.note(f"Computing on {runtime}.")
        with console.Meter("Re-ranking", total, "articles") as meter:
            write_rows(out, list(header), rows(reranker, meter), default=".jsonl")
    return target
