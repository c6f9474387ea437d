from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Option

import semtasks
from semtasks.cli import flags, training_flags
from semtasks.cli.reproduce import show_results
from semtasks.data.options import ReadOptions
from semtasks.errors import InputError

if TYPE_CHECKING:
    from semtasks.experiments.tables import Results


@flags.reads_data
@flags.flag_group("shared", training_flags.shared)
@flags.flag_group("questions", training_flags.questions)
@flags.flag_group("pairs", training_flags.pairs)
def sweep(
    *,
    out: Annotated[str, Option(metavar="DIR", help="The folder for the runs and tables. Name it again to go on.")],
    grid: Annotated[
        list[str] | None, Option(metavar="NAME=A,B", help="The values of a setting, or of recipe. Repeatable.")
    ] = None,
    seeds: flags.Seeds = 1,
    folds: Annotated[int | None, Option(metavar="K", help="Cross-validate, in place of --dev.")] = None,
    dry_run: flags.DryRun = False,
    estimate: flags.Estimate = False,
    keep_weights: flags.KeepWeights = "all",
    shared: dict[str, object],
    head: Annotated[str | None, Option(metavar="NAME", help="As for train-mc or train-sim.")] = None,
    questions: dict[str, object],
    pairs: dict[str, object],
    read: ReadOptions,
) -> None:
    """Train every combination of some settings, and compare them on the same held-out rows."""
    given = flags.assignments("--grid", grid)
    if len(given) < len(grid or ()):
        raise InputError("--grid names a setting twice; give all its values at once, as NAME=A,B")
    values = {name: [value.strip() for value in listed.split(",")] for name, listed in given.items()}
    arguments = {"out": out, "grid": values, "seeds": seeds, "folds": folds, "keep_weights": keep_weights}
    arguments |= shared | questions | pairs | training_flags.given({"head": head})
    function: Callable[..., Results] = semtasks.sweep
    show_results(function(**arguments, dry_run=dry_run, estimate=estimate, read=read))
