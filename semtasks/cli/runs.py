import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import semtasks
from semtasks import console

if TYPE_CHECKING:
    from semtasks.experiments.listing import Listed


def runs(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Runs, or folders with runs anywhere below.")],
    as_json: Annotated[bool, Option("--json", help="Print a JSON list, with one object for each run.")] = False,
) -> None:
    """List runs, with the settings in which they differ, their data and their scores."""
    found = semtasks.runs(folders)
    if as_json:
        console.result(json.dumps(found))
    elif found:
        header = ["Run", "Status", "Settings that differ", "Trained on", "Scored on", "Score [95% interval]", "Time"]
        console.table(header, map(_row, found))
    else:
        console.note(f"There is no run in {', '.join(folders)}.")


def _row(run: "Listed") -> list[str]:
    from semtasks.evaluation.metrics import show
    from semtasks.experiments.grid import label

    def data(role: str) -> str:
        used = run["data"].get(role)
        return f"{', '.join(Path(file).name for file in used['files'])} ({used['rows']:,})" if used else ""

    finished, interval = run["status"] == "finished", run["ci95"]
    return [
        run["path"],
        run["status"] + ", no weights" * (finished and not run["has_weights"]),
        label(run["differs"]),
        data("train"),
        data("dev"),
        f"{run['metric']} {show(run['score'], (interval[0], interval[1]) if interval else None)}" * finished,
        console.duration(run["seconds"] or 0) * finished,
    ]
