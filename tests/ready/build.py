"""`make news`: train on the official pairs, and keep what training added as a ready model."""

import argparse
import shutil
from pathlib import Path

import numpy as np
import transformers
from scipy.optimize import brentq

import semtasks
from semtasks import registry
from semtasks.data.records import Pair
from semtasks.data.records.articles import ArticleFile
from semtasks.encoders import updates
from semtasks.encoders.pretrained import Pretrained
from semtasks.evaluation.metrics import show
from semtasks.heads.alignment import Alignment
from semtasks.heads.base import OWN_WEIGHTS
from semtasks.run import ready
from semtasks.run.folder import RunFolder
from tests.helpers import SHARED

HERE = Path(__file__).parent
RANK = 24


def pack(run, base, out, rank=RANK):
    sources = Pretrained(base.checkpoint, base.checkpoint, base.revision), Pretrained("run", str(run.model))
    before, after = (source.model(transformers.AutoModel, source.config())[0] for source in sources)
    out.model.mkdir(parents=True)
    updates.save(before, after, rank, out.model / updates.FILE)
    shutil.copyfile(run.model / OWN_WEIGHTS, out.model / OWN_WEIGHTS)
    shutil.copyfile(run.trained_rows_file, out.trained_rows_file)
    base.write(out.model)
    record = run.record().model_copy(update={"checksums": out.checksums()})
    for used in record.data.values():
        used.files = [Path(name).name for name in used.files]
    record.write(out.record_file)


def measure_alignment(model):
    """The share at which a language's translations come out as German's do, which training has pairs of.

    `group` goes by cosines, and the other commands by scores, which lose the shared words too. It is the mean of both.
    """
    entries, head = ArticleFile(HERE / "translations.jsonl").entries("text", "story"), model.heads[0]
    vectors = model.embed([entry.article.whole for entry in entries])
    originals = {entry.story: at for at, entry in enumerate(entries) if entry.article.language == "en"}
    pairs = {}
    for at, entry in enumerate(entries):
        kind = Alignment({"scripts": 1}).script_or_language(entry.article)
        pairs.setdefault("scripts" if kind.isupper() else kind, []).append([at, originals[entry.story]])

    def score(share, name):
        head.alignment = Alignment({name: share})
        records = [Pair("", entries[one].article, entries[other].article) for one, other in pairs[name]]
        # Before the tanh, where one poor pair does not outweigh the rest.
        return -np.mean([sum(model.evidence(record).parts) for record in records]) / 2

    def share(name):
        cosines = [vectors[pairs[which]].prod(1).sum(1).mean() for which in (name, "de")]
        return (cosines[0] / cosines[1] + brentq(lambda x: score(x, name) - score(1, "de"), 0.3, 1)) / 2

    shares = {name: round(float(share(name)), 2) for name in pairs if score(1, name) > score(1, "de")}
    return str(Alignment(shares))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="holds news/")
    parser.add_argument("--run", type=Path, default="runs/news", help="the whole run, which resumes if it is there")
    parser.add_argument("--out", type=Path, default="runs/news-ready", help="a new folder, for use with --model")
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists")
    files = [options.data / "news" / name for name in ("train.csv", "train_de_en.csv", "dev.csv")]
    semtasks.train_sim(recipe=HERE / "news.toml", train=files[:2], dev=files[2], out=options.run, resume=True)
    run, out = RunFolder(options.run), RunFolder(options.out)
    checkpoint = registry.lookup(run.record().settings.model).checkpoint
    pack(run, ready.Base(checkpoint=checkpoint, revision=run.record().model_revision), out)
    record = out.record()
    record.settings = record.settings.model_copy(update={"alignment": measure_alignment(semtasks.load(out.path))})
    record.write(out.record_file)
    score = semtasks.evaluate(files[2], model=out.path)
    record.epochs[-1].dev, record.epochs[-1].dev_ci95 = score.score, score.ci95
    record.write(out.record_file)
    print(f"Wrote {out.path}: alignment {record.settings.alignment}; dev Pearson {show(score.score, score.ci95)}")
