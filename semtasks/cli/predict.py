from typing import Annotated

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions


@flags.reads_data
def predict(
    *,
    data: Annotated[str, Argument(help="Questions or article pairs; labels are not needed.")],
    model: Annotated[
        list[str] | None, Option(metavar="RUN", help=f"{flags.MODEL_HELP} For pairs, news by default.")
    ] = None,
    out: flags.OutFile,
    explain: Annotated[
        bool, Option("--explain", help="For pairs, add what each shares and differs in, and its closest sentences.")
    ] = False,
    precision: flags.Precision = "auto",
    head: flags.HeadName = None,
    max_length: flags.MaxLength = None,
    scale: flags.ScaleFlag = None,
    device: flags.Device = "auto",
    batch_size: flags.BatchSize = 32,
    read: ReadOptions,
) -> None:
    """Write one prediction for each row."""
    path = semtasks.predict(
        data,
        model=model or None,
        out=out,
        explain=explain,
        precision=precision,
        head=head,
        max_length=max_length,
        scale=scale,
        device=device,
        batch_size=batch_size,
        read=read,
    )
    console.note(f"Wrote {path}")
