from typing import Annotated

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions


@flags.reads_data
def submit(
    *,
    predictions: Annotated[list[str], Argument(help="One file for pairs; for ReCAM, one for each subtask.")],
    out: Annotated[str, Option(metavar="FILE.zip", help="The archive to write.")],
    subtask: Annotated[
        list[int] | None,
        Option(metavar="1|2", help="Each file's ReCAM subtask (default: by name, else in order)."),
    ] = None,
    test: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="The official test file, to check the ids against. One a file."),
    ] = None,
    scale: flags.ScaleFlag = None,
    clip: Annotated[bool, Option("--clip", help="Move scores outside 1 to 4 to the nearest end.")] = False,
    read: ReadOptions,
) -> None:
    """Check predictions and pack them as the task's official zip."""
    path = semtasks.submit(
        predictions, out=out, subtask=subtask or (), test=test or (), scale=scale, clip=clip, read=read
    )
    console.note(f"Wrote {path}")
