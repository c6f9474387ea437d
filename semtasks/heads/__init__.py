"""The table of heads. A new head is a file, an entry here, and its name in `runs.settings.HEAD_NAMES`."""

from typing import Any

from semtasks.encoders import pretrained
from semtasks.heads.base import Head
from semtasks.heads.bi import BiHead
from semtasks.heads.classifier import ClassifierHead
from semtasks.heads.cloze import ClozeHead
from semtasks.heads.cross import CrossHead
from semtasks.runs.folder import RunFolder
from semtasks.runs.settings import Settings

HEADS: dict[str, type[Head[Any]]] = {
    "classifier": ClassifierHead,
    "cloze": ClozeHead,
    "cross": CrossHead,
    "bi": BiHead,
}


def open_head(settings: Settings, run: RunFolder) -> Head[Any]:
    """The head over the run's model if there is such a run, else over `settings.model`. No weights load yet."""
    return HEADS[settings.head](settings, str(run.model) if run.exists() else pretrained.locate(settings.model))
