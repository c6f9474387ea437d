"""Which column of anyone's predictions file holds the predictions."""

import re

from semtasks.data import cells
from semtasks.data.cells import Cells
from semtasks.data.notices import Notices
from semtasks.data.options import naming
from semtasks.data.records import Place, Task
from semtasks.data.records.columns import FIELDS, LABEL_FIELD, Columns, normalise
from semtasks.errors import listing

NAMING = naming("prediction")
_PREDICTED = re.compile(r"(?!.*(prob|logit|conf|time))(.*pred(s|icted|ictions?)?|pred(?!icate).*)")
_BESIDE = re.compile(r"p\d+|unnamed\d+|index|idx")
_GOLD_NAMES = ("gold", "target", "correct", "correctanswer", "answerkey")


def choose(task: Task, place: Place, header: Cells, columns: Columns, notices: Notices) -> str:
    """A predictions file often keeps its gold column, and scoring that one would look like success."""
    spelled = {normalise(name): name for name in header}
    if asked := columns.mapped.get("prediction"):
        if normalise(asked) not in spelled:
            raise place.error(f"`columns` names {asked} as the prediction, but there are {listing(list(header), 20)}")
        return spelled[normalise(asked)]
    if list(spelled)[:4] == ["id", "label", "answer", "p0"] and all(map(_BESIDE.fullmatch, list(spelled)[4:])):
        return spelled["label"]  # as we write them: the answer is the label's text
    field, layout = LABEL_FIELD[task], columns.layout(task, header)
    mapped = {normalise(name) for name in columns.mapped.values()}
    usual = [layout.names[field], *layout.rivals.get(field, [])] if field in layout.names else []
    usual += [spelled[alias] for alias in FIELDS[task][field] if alias in spelled]
    predicted = [name for key, name in spelled.items() if _PREDICTED.fullmatch(key)]
    if len(predicted) > 1:
        predicted = [name for name in predicted if normalise(name) in mapped] or predicted
    if len(predicted) > 1 and "prediction" not in spelled:
        raise place.error(f"{listing(predicted)} could each be the prediction; choose with {NAMING}")
    predicted.sort(key=lambda name: normalise(name) != "prediction")
    usual.sort(key=lambda name: normalise(name) in _GOLD_NAMES and normalise(name) not in mapped)
    ranked = list(dict.fromkeys([*predicted, *usual]))
    if not ranked:
        raise place.error(f"no prediction among {listing(list(header), 20)}; name it with {NAMING}")
    known = {*layout.names.values(), *layout.options}
    unknown = [
        name
        for key, name in spelled.items()
        if name not in known
        and not _BESIDE.fullmatch(key)
        and (cells.try_number(header[name]) is not None or re.search("pred|output|model|guess", key))
    ]
    others = [name for name in dict.fromkeys([*ranked[1:], *unknown]) if name != ranked[0]]
    if others:
        notices.say(
            f"{place.file}: the predictions were read from the column {ranked[0]}, not from {listing(others)}; "
            f"choose with {NAMING}"
        )
    return ranked[0]
