from typing import Annotated

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions


@flags.reads_data
def rerank(
    *,
    file: Annotated[str, Argument(help="Questions with their articles.")],
    out: flags.OutFile,
    model: Annotated[str, Option(metavar="NAME", help="Any encoder.")] = "bert-large",
    layer: Annotated[int | None, Option(metavar="N", help="The layer to compare (default: bert-score's).")] = None,
    device: flags.Device = "auto",
    precision: flags.Precision = "auto",
    batch_size: Annotated[int, Option(metavar="N", help="The most sentences in one batch.")] = 64,
    read: ReadOptions,
) -> None:
    """Sort each article's sentences by BERTScore against its question."""
    path = semtasks.rerank(
        file,
        out=out,
        model=model,
        layer=layer,
        device=device,
        precision=precision,
        batch_size=batch_size,
        read=read,
    )
    console.note(f"Wrote {path}")
