from typing import Annotated

from typer import Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.errors import SemtasksError


def reproduce(
    profile: Annotated[
        str | None,
        Option(metavar="paper|cpu|smoke|FILE.toml", help="Default: paper with a GPU, cpu without."),
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="TABLE", help="One table, such as mc-3, or a task's: mc, sim. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs, and do nothing.")] = False,
    seeds: Annotated[int, Option(metavar="N", help="Train each run N times, for a mean and spread.")] = 1,
    out: Annotated[
        str, Option(metavar="DIR", help="Runs and tables go in a folder of the profile's name here.")
    ] = "results",
    data_dir: Annotated[str, Option(metavar="DIR", help="Where the official data is, or will be fetched to.")] = "data",
    data: Annotated[
        list[str] | None,
        Option(metavar="NAME=FILE", help="Use another file, such as news-train=my.csv. Repeatable."),
    ] = None,
    device: flags.Device = "auto",
    precision: flags.Precision = "auto",
) -> None:
    """Regenerate both papers' tables, beside the published figures."""
    files = flags.assignments("--data", data)
    done = semtasks.reproduce(
        profile=profile,
        only=only or (),
        dry_run=dry_run,
        seeds=seeds,
        out=out,
        data_dir=data_dir,
        data=files,
        device=device,
        precision=precision,
    )
    console.result(done.text)
    if done.not_run:
        raise SemtasksError(
            f"{done.not_run} cell(s) were not run; the tables say why. The same command tries them again"
        )
