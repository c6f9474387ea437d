"""The table of heads. Each is imported when it is used, so that naming one loads no torch."""

import sys
from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING

from semtasks.data.records import Task
from semtasks.host import collecting_no_garbage

if TYPE_CHECKING:
    from semtasks.heads.base import Head

HEADS: dict[str, tuple[Task, str]] = {
    "classifier": ("mc", "classifier.ClassifierHead"),
    "cloze": ("mc", "cloze.ClozeHead"),
    "detect": ("mc", "detect.DetectHead"),
    "cross": ("sim", "cross.CrossHead"),
    "bi": ("sim", "bi.BiHead"),
}


def head_names(task: Task) -> tuple[str, ...]:
    return tuple(name for name, (its_task, _) in HEADS.items() if its_task == task)


def head_class(name: str) -> "type[Head]":
    module, _, kind = HEADS[name][1].rpartition(".")
    path = f"{__name__}.{module}"
    with nullcontext() if path in sys.modules else collecting_no_garbage():
        return getattr(import_module(path), kind)
