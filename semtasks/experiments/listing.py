"""`runs`: what the runs under some folders are, and how they differ. It reads only their records."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypedDict

from semtasks import console
from semtasks.data.options import PathName, Paths, as_list
from semtasks.errors import InputError
from semtasks.run.folder import RunFolder


class _Data(TypedDict):
    files: list[str]
    rows: int
    sha256: str


class Listed(TypedDict):
    path: str
    status: Literal["finished", "unfinished", "unreadable"]
    has_weights: bool
    task: str | None
    settings: dict[str, object]
    differs: dict[str, object]
    data: dict[str, _Data]
    metric: str | None
    score: float | None
    ci95: list[float] | None
    seconds: float | None


def runs(folders: Paths) -> list[Listed]:
    """One dict for each run in or under `folders`, as the command's JSON has it. `seconds` times its steps."""
    found = {run.path.resolve(): run for folder in as_list(folders) for run in _under(folder)}
    listed = [_describe(run) for run in found.values()]
    for run in listed:
        others = [other["settings"] for other in listed if other["task"] == run["task"]]
        run["differs"] = {
            name: value for name, value in run["settings"].items() if any(o.get(name, value) != value for o in others)
        }
    return listed


def _under(folder: PathName) -> Iterator[RunFolder]:
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder")
    for path, inside, _ in os.walk(folder):
        inside.sort()
        if (run := RunFolder(path)).exists():
            inside[:] = [name for name in inside if run.path / name != run.checkpoints]
            yield run
        inside[:] = [name for name in inside if not name.startswith(".")]
        yield from (run for name in inside if (run := RunFolder(Path(path, name))).path.is_symlink() and run.exists())


def _describe(run: RunFolder) -> Listed:
    listed = Listed(
        path=str(run.path), status="unreadable", has_weights=run.model.is_dir(), task=None, settings={}, differs={},
        data={}, metric=None, score=None, ci95=None, seconds=None,
    )  # fmt: skip
    try:
        record = run.record()
    except InputError as error:
        console.warn(str(error))
        return listed
    listed["status"], listed["task"], listed["metric"] = record.status, record.settings.task, record.settings.metric
    listed["settings"] = record.settings.model_dump()
    listed["data"] = {
        role: _Data(files=used.files, rows=used.rows, sha256=used.sha256) for role, used in record.data.items()
    }
    if record.status == "finished":
        listed["score"], listed["ci95"] = record.kept.dev, list(record.kept.dev_ci95 or ()) or None
        listed["seconds"] = round(sum(epoch.train_seconds for epoch in record.epochs), 2)
    return listed
