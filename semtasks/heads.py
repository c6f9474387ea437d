"""The table of heads. A new head is a file, an entry here, and its name in `runs.settings.HEAD_NAMES`."""

from typing import Any

from semtasks.choice.classifier import ClassifierHead
from semtasks.choice.cloze import ClozeHead
from semtasks.modeling import pretrained
from semtasks.modeling.head import Head
from semtasks.runs.folder import RunFolder
from semtasks.runs.settings import Settings
from semtasks.similarity.bi import BiHead
from semtasks.similarity.cross import CrossHead

HEADS: dict[str, type[Head[Any]]] = {
    "classifier": ClassifierHead,
    "cloze": ClozeHead,
    "cross": CrossHead,
    "bi": BiHead,
}


def open_head(settings: Settings, run: RunFolder) -> Head[Any]:
    """The head over the run's model if there is such a run, else over `settings.model`. No weights load yet."""
    return HEADS[settings.head](settings, str(run.model) if run.exists() else pretrained.locate(settings.model))
