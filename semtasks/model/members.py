"""From what the user names with --model to the settings of each model. No weights are loaded here."""

from dataclasses import dataclass
from pathlib import Path

from semtasks.data.options import Paths, as_list, check_choice
from semtasks.data.reading import DataFile
from semtasks.data.records import Scale, Task
from semtasks.errors import InputError, listing
from semtasks.runs.folder import RunFolder, RunRecord
from semtasks.runs.settings import HEAD_NAMES, Settings, resolve

BATCH_SIZE = 32
_UNTRAINED: dict[Task, dict[str, object]] = {
    "mc": {"head": "cloze", "max_length": 256, "frequency_weight": 1.4},
    "sim": {"head": "bi", "max_length": 128},
}


@dataclass(frozen=True)
class System:
    """A run, or with no `record`, a pretrained model that scores untrained."""

    name: str
    settings: Settings
    record: RunRecord | None


def describe(
    models: Paths, data: DataFile, head: str | None, max_length: int | None, scale: str | None
) -> list[System]:
    names = [str(name) for name in as_list(models)]
    if not names:
        raise InputError("give --model: a run, or a pretrained model that can score untrained")
    if head:
        check_choice("--head", head, HEAD_NAMES[data.task])
    records = {name: RunFolder(name).finished_record() for name in names if RunFolder(name).exists()}
    for name, record in records.items():
        data.expect(record.settings.task, f"the run {name}")
        if head not in (None, record.settings.head):
            raise InputError(f"the run {name} was trained with --head {record.settings.head}; leave --head out")
    scales = {record.settings.scale: name for name, record in records.items()}
    if scale:
        scales.setdefault(str(Scale.parse(scale)), "--scale")
    if len(scales) > 1:
        found = listing([f"{value} ({Path(name).name})" for value, name in scales.items()])
        raise InputError(f"different scales can't be combined: {found}. A run keeps the --scale that it was trained on")
    systems = []
    for name in names:
        if name in records:
            settings = resolve(data.task, records[name].settings.relevant(), {"max_length": max_length})
        else:
            shared = next(iter(scales), None) if data.task == "sim" else scale
            flags = {"model": name, "head": head, "max_length": max_length, "scale": shared}
            settings = resolve(data.task, _UNTRAINED[data.task], flags)
            if settings.head != _UNTRAINED[data.task]["head"]:
                raise InputError(
                    f"{name} is not a run, and --head {head} needs training; "
                    f"train it, or use --head {_UNTRAINED[data.task]['head']}"
                )
        systems.append(System(name, settings, records.get(name)))
    return systems
