"""`make stories-left-out`: fits on a part of the training data, and scores on the rest. Settings are chosen by this.

Whole collections are left out where there are others of their kind, and otherwise a collection's latest stories.
"""

import argparse
import tempfile
import zlib
from pathlib import Path

import numpy as np

import semtasks
from semtasks.evaluation.bcubed import bcubed
from semtasks.stories.grouping import features
from semtasks.stories.grouping.memory import InMemory
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.models import story_model
from semtasks.stories.training import examples, fitting
from semtasks.stories.training.labelled import Labelled, Profiler
from tests.helpers import SHARED
from tests.ready import feeds, stories

WHOLLY_LEFT_OUT = ("ecbplus", "giveme5w1h", "french_and_wikinews", "russian")


def split(name, rows):
    """The rows to fit on, and those to score on. A feed and its titles fall on the same side."""
    if name in WHOLLY_LEFT_OUT:
        return [], rows
    several = feeds.by("feed", rows)
    if len(several) > 2:
        left_out = [row for row in rows if zlib.crc32(row["feed"].split()[-1].encode()) % 3 == 0]
    else:
        left_out = [row for feed in several for story in _latest(feeds.by("story", feed)) for row in story]
    known = {id(row) for row in left_out}
    return [row for row in rows if id(row) not in known], left_out


def _latest(items):
    return items[len(items) * 7 // 10 :]


def do_without(names):
    for name in names:
        features.LINKING.pop(name, None)
        features.DECIDING.pop(name, None)
    examples.SHAPES = [shape for shape in examples.SHAPES if shape.cut.__name__ not in names]


def main(data, without, seed):
    ready = story_model(None)  # first, since it is refused once one of its features is gone
    do_without(without)
    profiler = Profiler(semtasks.load(ready.encoder, task="sim", precision="int8"), ready.scorer.tokens)

    def profiled(rows):
        with tempfile.TemporaryDirectory() as folder:
            file = Labelled.read(stories.write(Path(folder, "part.jsonl"), rows), semtasks.ReadOptions())
        return [feed.originals for feed in profiler.of(file)]

    training, left_out = [], {}
    for name, (times, rows) in feeds.to_fit_on(data).items():
        to_fit_on, to_score_on = split(name, rows)
        if to_fit_on and name not in without:
            training += [fitting.TrainingFile(name, profiled(to_fit_on))] * times
        if to_score_on:
            left_out[name] = profiled(to_score_on)
    scorer = fitting.fit_from_scratch(training, profiler.origin, ready.scorer.tokens, np.random.default_rng(seed))
    for name, several in left_out.items():
        found = [InMemory(scorer, Statistics(profiler.origin)).add(feed.profiles) for feed in several]
        scores = [bcubed(feed.stories.tolist(), own.tolist()).score for feed, own in zip(several, found, strict=True)]
        print(f"{name}: mean F1 {np.mean(scores):.3f} of {len(several)} feed(s)", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="holds feeds/, stories/ and unlabelled/")
    parser.add_argument("--without", nargs="+", default=[], help="features, shapes or training files")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
