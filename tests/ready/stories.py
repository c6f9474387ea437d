"""`make stories`: writes the training files, runs `semtasks train-stories` on them, and puts the run in the package."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from semtasks.run.stories import StoryFolder
from tests.helpers import SHARED
from tests.ready import feeds

_COLUMNS = ("id", "title", "text", "lang", "date", "source", "story", "feed")


def write(path, rows):
    lines = [json.dumps({column: row.get(column) or "" for column in _COLUMNS}) + "\n" for row in rows]
    path.write_text("".join(lines), "utf-8")
    return path


def write_files(data, folder):
    """Their paths, each as many times as it counts."""
    paths = []
    for name, (times, rows) in feeds.to_fit_on(data).items():
        paths += [write(folder / f"{name}.jsonl", rows)] * times
    return paths


def main(data):
    with tempfile.TemporaryDirectory() as temporary:
        run, ready = StoryFolder(Path(temporary, "run")), StoryFolder.ready()
        train = [f"--train={path}" for path in write_files(data, Path(temporary))]
        flags = [
            f"--dev={data / 'feeds/turkish.jsonl'}",
            "--from-scratch",
            "--seed=1",
            "--precision=int8",
            "--device=cpu",
        ]
        subprocess.run(
            [sys.executable, "-m", "semtasks", "train-stories", *train, *flags, f"--out={run.path}"], check=True
        )
        shutil.copy(run.scorer_file, ready.scorer_file)
        shutil.copy(run.record_file, ready.record_file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="holds feeds/, stories/ and unlabelled/")
    main(parser.parse_args().data)
