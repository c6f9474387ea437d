"""`submit`: predictions in each task's official archive."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from semtasks import console
from semtasks.data.options import PathName, Paths, ReadOptions, as_list
from semtasks.data.records import Scale, rows_listing
from semtasks.data.records.reading import DataFile
from semtasks.data.writing import atomic, check_output
from semtasks.errors import InputError, listing, quote
from semtasks.evaluation.predictions import Prediction, PredictionsFile

_TEST_QUESTIONS = {1: 2025, 2: 2017}


def submit(
    predictions: Paths,
    *,
    out: PathName,
    subtask: Sequence[int] = (),
    test: Paths = (),
    scale: str | None = None,
    clip: bool = False,
    read: ReadOptions | None = None,
) -> Path:
    """Check ids and ranges, and write the zip. `test` gives, for each predictions file, the ids that it must hold."""
    options, paths, tests = read or ReadOptions(), as_list(predictions), as_list(test)
    target = check_output(out, [*paths, *tests])
    files = [PredictionsFile(path, options) for path in paths]
    if not files or len(files) > (2 if all(file.task == "mc" for file in files) else 1):
        raise InputError("a submission is one file of pairs, or one file of questions for each of ReCAM's two subtasks")
    if len(tests) not in (0, len(files)) or len(subtask) not in (0, len(files)):
        raise InputError("give `test` and `subtask` once for each predictions file, in the same order")
    ids = [
        [record.id for record in DataFile(path, options, need_text=False).expect(file.task, str(file.path))]
        for path, file in zip(tests, files, strict=False)
    ] or [list(file.entries) for file in files]
    if files[0].task == "sim":
        members = {"predictions.csv": _pairs(files[0], ids[0], Scale.parse(scale or "4:1"), clip)}
    else:
        numbers = list(subtask) or [_subtask(file.path, position) for position, file in enumerate(files, 1)]
        if not set(numbers) <= {1, 2} or len(set(numbers)) < len(numbers):
            raise InputError(
                f"the subtasks would be {listing(numbers)}; give `subtask` as 1 or 2 for each file, in order"
            )
        members = {f"subtask{n}.csv": _questions(f, i, n) for f, i, n in zip(files, ids, numbers, strict=True)}
    with atomic(out) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, lines in members.items():
            archive.writestr(name, "".join(f"{line}\n" for line in lines))
    return target


def _subtask(path: Path, position: int) -> int:
    named = re.search(r"task[_ -]?([12])(?!\d)", path.name.lower())
    number = int(named[1]) if named else position
    console.note(f"{path} is subtask {number}.")
    return number


def _questions(file: PredictionsFile, ids: list[str], subtask: int) -> list[str]:
    file.entries_for(ids)
    expected = [str(number) for number in range(len(ids))]
    if strays := sorted(set(ids) - set(expected)):
        missing = [identifier for identifier in expected if identifier not in file.entries]
        raise file.entries[strays[0]].place.error(
            f"id {quote(strays[0])}: ReCAM's ids count from 0 without gaps, and {listing(missing)} is missing"
        )
    if len(ids) != _TEST_QUESTIONS[subtask]:
        console.warn(
            f"{file.path} has {len(ids):,} rows; subtask {subtask}'s test set has {_TEST_QUESTIONS[subtask]:,}"
        )
    lines = []
    for identifier in expected:
        entry = file.entries[identifier]
        if entry.number() not in range(5):
            raise entry.place.error(f"label {quote(entry.value)} is not a whole number from 0 to 4")
        lines.append(f"{identifier},{int(entry.number())}")
    return lines


def _pairs(file: PredictionsFile, ids: list[str], scale: Scale, clip: bool) -> list[str]:
    lines, filled = ["pair_id,Overall"], []
    for identifier, entry in zip(ids, file.entries_for(ids), strict=True):
        if not re.fullmatch("[0-9]+_[0-9]+", identifier):
            raise entry.place.error(f"pair_id {quote(identifier)} is not two article numbers, such as 123_456")
        prediction = entry.prediction(scale)
        if not clip and prediction.value not in scale:
            raise entry.place.error(
                f"the score {entry.value} is outside the scale {scale}; give `clip=True`, or declare yours with `scale`"
            )
        lines.append(f"{identifier},{Scale().from_task(scale.to_task(prediction.value)):.10g}")
        filled += [entry.place] * prediction.filled
    if filled:
        console.warn(
            f"{file.path}: {len(filled):,} pair(s) have no prediction, and are submitted as "
            f"{Prediction.missing(Scale()).value:g}: {rows_listing(filled)}"
        )
    return lines
