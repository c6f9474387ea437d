"""The labelled collections behind the ready model for stories, as rows: the parts to fit on, and those to score on."""

import csv
import gzip
import json
import re
import zlib
from collections import defaultdict
from pathlib import Path

from tests.ready import made_up

LABELS = Path(__file__).parent / "labels"
_WHOLE = {"blurbs": "feeds/blurbs_dev", "ground": "feeds/ground"}
_WHOLE |= {name: f"stories/{name}" for name in ("giveme5w1h", "ecbplus", "ntrex")}


def read(data, path):
    return [json.loads(line) for line in (data / f"{path}.jsonl").read_text("utf-8").split("\n") if line]


def half(data, name, part):
    """Of a collection that comes whole. It is halved by story, with look-alikes kept together."""
    wanted = ("train", "dev").index(part)
    rows = read(data, _WHOLE[name])
    return [row for row in rows if zlib.crc32(re.sub("ecb.*", "", row["story"]).encode()) // 4 % 2 == wanted]


def model_labelled(data):
    """For each file in labels/, its headlines."""
    with gzip.open(data / "unlabelled/world.jsonl.gz", "rt", encoding="utf-8") as file:
        world = {row["id"]: row for row in map(json.loads, file)}
    return {
        path.stem: [world[row["id"]] | row for row in csv.DictReader(path.read_text("utf-8").splitlines())]
        for path in sorted(LABELS.glob("*.csv"))
    }


def titles(rows):
    return [made_up.headline(row) for row in rows]


def as_feeds(**collections):
    """One file of several collections."""
    return [
        row | {"feed": f"{name} {row.get('feed', '')}".strip(), "id": f"{name} {at}"}
        for name, rows in collections.items()
        for at, row in enumerate(rows)
    ]


def by(column, rows):
    found = defaultdict(list)
    for row in rows:
        found[row.get(column)].append(row)
    return list(found.values())


def to_fit_on(data):
    """For each training file, how many times it counts, and its rows."""
    local, politics, headlines, world = (
        read(data, f"feeds/{name}_train") for name in ("local", "politics", "headlines", "world")
    )
    ours, ntrex, wikinews = model_labelled(data), half(data, "ntrex", "train"), read(data, "feeds/wikinews")
    russian = read(data, "feeds/russian")
    in_english = [[row for row in world if row["lang"] == "en"], local, politics, wikinews, headlines]
    return {
        "world_whole_days": (5, ours["whole_days"]),
        "world_hours": (4, as_feeds(given=world, ours=ours["stretches"])),
        "world_days": (2, ours["days"]),
        "world_searches": (4, as_feeds(ours=ours["searches"])),
        "local": (2, local),
        "politics": (3, politics),
        "politics_titles": (2, titles(politics)),
        "headlines": (2, headlines),
        "blurbs": (1, half(data, "blurbs", "train")),
        "giveme5w1h": (1, half(data, "giveme5w1h", "train")),
        "ecbplus": (3, half(data, "ecbplus", "train")),
        "ntrex": (1, as_feeds(whole=ntrex, titles=titles(ntrex))),
        "french_and_wikinews": (1, as_feeds(french=read(data, "feeds/french"), wikinews=wikinews)),
        "ground": (1, half(data, "ground", "train")),
        "russian": (1, russian[: len(russian) // 4]),
        "world_hours_titles": (1, titles(ours["stretches"])),
        "world_searches_titles": (1, titles(as_feeds(ours=ours["searches"]))),
        "local_titles": (1, titles(local[: len(local) // 2])),
        "mixed_lengths": (
            1,
            as_feeds(local=made_up.in_mixed_lengths(local[:1200]), politics=made_up.in_mixed_lengths(politics[:1200])),
        ),
        "templates": (
            2,
            as_feeds(local=made_up.from_templates(local, 100), politics=made_up.from_templates(politics, 100)),
        ),
        "alerts": (2, made_up.alerts(in_english, local, 60)),
    }


def to_score_on(data):
    """Nothing was fitted on any of these stories."""
    dev = {name: read(data, f"feeds/{name}_dev") for name in ("world", "searches", "local", "politics", "headlines")}
    chinese, russian = read(data, "feeds/chinese"), read(data, "feeds/russian")
    fitted = {row["story"] for row in russian[: len(russian) // 4]}
    return {
        **dev,
        "titles": titles(dev["politics"]),
        "chinese": chinese,
        "chinese titles": titles(chinese),
        **{name: half(data, name, "dev") for name in _WHOLE},
        "russian": [row for row in russian[len(russian) // 4 :] if row["story"] not in fitted],
        "turkish": read(data, "feeds/turkish"),
    }
