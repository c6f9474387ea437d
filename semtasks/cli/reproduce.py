from typing import TYPE_CHECKING, Annotated

from typer import Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.errors import SemtasksError

if TYPE_CHECKING:
    from semtasks.experiments.tables import Results


def reproduce(
    profile: Annotated[
        str | None,
        Option(metavar="paper|cpu|smoke|FILE.toml", help="Default: paper with a GPU, cpu without."),
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="TABLE", help="A table such as mc-3, one TABLE:ROW, or a task's tables: mc, sim. Repeatable."),
    ] = None,
    dry_run: flags.DryRun = False,
    estimate: flags.Estimate = False,
    keep_weights: flags.KeepWeights = "all",
    seeds: flags.Seeds = 1,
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
        estimate=estimate,
        keep_weights=keep_weights,
        seeds=seeds,
        out=out,
        data_dir=data_dir,
        data=files,
        device=device,
        precision=precision,
    )
    show_results(done)


def show_results(done: "Results") -> None:
    console.result(done.text)
    if done.not_run:
        raise SemtasksError(
            f"{done.not_run} cell(s) were not run; the tables say why. The same command tries them again"
        )
