"""`make news`: train on the official pairs, and keep what training added as a ready model."""

import argparse
import shutil
from pathlib import Path

import numpy as np
import transformers

import semtasks
from semtasks import registry
from semtasks.data.articles import ArticleFile
from semtasks.encoders import updates
from semtasks.encoders.pretrained import Pretrained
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
    base.write(out.model)
    record = run.record().model_copy(update={"checksums": out.checksums()})
    for used in record.data.values():
        used.files = [Path(name).name for name in used.files]
    record.write(out.record_file)


def measure_alignment(model):
    """Each language's mean cosine to the English originals, as a share of German's, which training has pairs of."""
    entries, cosines = ArticleFile(HERE / "translations.jsonl").entries("text", "story"), {}
    vectors = model.embed([entry.article.whole for entry in entries])
    originals = {e.story: vector for e, vector in zip(entries, vectors, strict=True) if e.article.language == "en"}
    for entry, vector in zip(entries, vectors, strict=True):
        writing = Alignment({"scripts": 1}).writing(entry.article)
        cosines.setdefault("scripts" if writing.isupper() else writing, []).append(vector @ originals[entry.story])
    shares = {name: round(float(np.mean(found) / np.mean(cosines["de"])), 2) for name, found in cosines.items()}
    return str(Alignment({name: share for name, share in shares.items() if share < 0.97}))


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
    print(f"Wrote {out.path}: alignment {record.settings.alignment}; dev {score.to_dict()}")
