"""The table of heads. A new head is a file, an entry here, and its name in `runs.settings.HEAD_NAMES`."""

from typing import Any

from semtasks.choice.classifier import ClassifierHead
from semtasks.modeling.head import Head
from semtasks.similarity.cross import CrossHead

HEADS: dict[str, type[Head[Any]]] = {
    "classifier": ClassifierHead,
    "cross": CrossHead,
}
