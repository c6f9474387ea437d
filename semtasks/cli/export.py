from typing import Annotated

from typer import Argument, Option

import semtasks
from semtasks import console


def export(
    run: Annotated[str, Argument(help="A run, or news.")],
    format: Annotated[str, Option(metavar="sentence-transformers|onnx", help="What is to load the folder.")],
    out: Annotated[str, Option(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write a model that gives the same numbers without semtasks."""
    console.note(f"Wrote {semtasks.export(run, format=format, out=out)}, whose README.md shows how to use it.")
