"""`make bench`: semtasks and each peer in turn, on the same data, model, length and batch size."""

import argparse
import math
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from semtasks.data.reading import DataFile
from tests.bench import inputs
from tests.bench.turns import race
from tests.helpers import SHARED

QUICK = {"recipe": "fast", "max_length": 96, "train_layers": 0, "topics": True, "first_fit": 1500}
PARTS = ["train-sim", "quality", "train-mc", "predict-sim", "predict-mc", "rerank"]


def prepare(folder, kind):
    import torch

    models = {name: inputs.model(name, folder, kind) for name in inputs.SHAPES}
    models["sim"] = inputs.with_head("sim", models["mbert"], folder, 256)
    models["mc"] = inputs.with_head("mc", models["roberta-base"], folder, 128)
    return models, torch.cuda.get_device_name() if torch.cuda.is_available() else None


def show(work, ours, peer, target, matrices, check="", held=True):
    """A ratio is taken within each round, and the median over the rounds."""
    ratios = sorted(theirs.seconds / mine.seconds for mine, theirs in zip(ours, peer, strict=True))
    cells = [work, *(f"{median(turn.seconds for turn in turns):.3g}" for turns in (ours, peer))]
    cells += [f"{median(ratios):.2f}" + (f" ({ratios[0]:.2f} to {ratios[-1]:.2f})" if ratios[1:] else "")]
    cells += [f"{target}, {'met' if median(ratios) >= target and held else 'missed'}"]
    cells += [f"{ours[-1].peak / 1e9:.1f}, {peer[-1].peak / 1e9:.1f}", ""]
    if hasattr(ours[0], "flops"):
        rates = [turn.flops / turn.seconds for turn in matrices]
        share = median(turn.flops / turn.seconds / rate for turn, rate in zip(ours, rates, strict=True))
        cells[-1] = f"{share:.0%} of {median(rates) / 1e9:.0f}"
    print("|", " | ".join([*cells, check]), "|", flush=True)


def contest(entries, rounds):
    """The machine's matrix-multiply rate is measured in every round too, and comes last."""
    return race([*entries, ("matrix_rate", entries[0][1])], rounds)


def show_training(work, ours, peer, matrices):
    show(work, ours, peer, 1.3, matrices, held=ours[-1].peak <= peer[-1].peak)


def time_to_quality(sim, steps, data):
    """The peer's epoch is its median step, measured just before, times the steps of an epoch."""
    files = {name: str(data / f"news/{name}.csv") for name in ("train", "dev")}
    [ours] = race([("quality_ours", sim | files | {"settings": QUICK})], 1)
    count, pearson = math.ceil(len(DataFile(files["train"]).labelled()) / sim["batch"]), ours[0].pearson
    epoch = SimpleNamespace(seconds=count * median(step.seconds for step in steps), peak=steps[-1].peak)
    show("Time to Pearson 0.779", ours, [epoch], 10, [], f"Pearson {pearson:.3f}", pearson >= 0.779)


def predictions(job, repeats):
    kinds = [("predict_ours", "", 1.15), ("predict_int8", " --int8", 2)][: 2 if job["device"] == "cpu" else 1]
    peer, *found, matrices = contest([("predict_peer", job), *((kind[0], job) for kind in kinds)], repeats)
    for (_, flag, target), ours in zip(kinds, found, strict=True):
        gap = max(abs(a - b) for a, b in zip(ours[0].values, peer[0].values, strict=True))
        exact = bool(flag) or job["device"] != "cpu" or gap < 1e-4
        show(f"predict{flag}, {job['head']} head", ours, peer, target, matrices, f"within {gap:.0e}", exact)


def run(options, folder):
    # The tokenizer of the models that need no download knows only the samples' words.
    real = options.models == "pretrained" and (options.data / "news/train.csv").is_file()
    inputs.write_data(folder, options.data, real, max((options.steps + 2) * 8, 48))
    # In a child, since on Linux a contestant's peak memory would start from this process's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        models, gpu = pool.submit(prepare, folder, options.models).result()
    job = {"folder": str(folder), "device": "cuda" if gpu else "cpu", "batch": 8}
    sim = job | {"task": "sim", "head": "cross", "model": models["sim"], "length": 256, "rows": 24}
    mc = job | {"task": "mc", "head": "classifier", "model": models["mc"], "length": 128, "rows": 16}
    for task in (sim, mc):
        task.update(data=str(folder / f"{task['task']}.jsonl"), rows=task["rows"] * (8 if gpu else 1))
    print(f"{gpu or 'CPU'}; {options.models} models; {'real' if real else 'sample'} data\n")
    print("| Work | Ours, s | Peer, s | Ratio (range) | Target | Peak GB: ours, peer | Share of GFLOP/s | Check |")
    print("| --- " * 8 + "|")
    if {"train-sim", "quality"} & {*options.only}:
        ours, peer, matrices = contest([("train_ours", sim), ("train_peer", sim)], options.steps)
        show_training("Training step, cross head", ours, peer, matrices)
        if "quality" in options.only and real:
            time_to_quality(sim, peer, options.data)
    if "train-mc" in options.only:
        entries = [("train_ours", mc), ("train_peer", mc)]
        entries += [("train_ours", mc | {"head": "cloze", "model": models["roberta-base"]})]
        ours, peer, cloze, matrices = contest(entries, options.steps)
        show_training("Training step, classifier head", ours, peer, matrices)
        show("Training step, cloze head", cloze, peer, 6, matrices)
    for task in (sim, mc):
        if f"predict-{task['task']}" in options.only:
            predictions(task, options.repeats)
    if "rerank" in options.only:
        task = mc | {"model": models["bert"], "layer": 1 if options.models == "tiny" else 9}
        ours, peer = race([("rerank_ours", task), ("rerank_peer", task)], options.repeats)
        same = ours[0].values == peer[0].values
        show("rerank", ours, peer, 1.2, [], "same order" if same else "another order", same)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=24, help="timed training steps of each contestant")
    parser.add_argument("--repeats", type=int, default=5, help="timed calls of each prediction")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", choices=["pretrained", "full-size", "tiny"], default="pretrained")
    parser.add_argument("--data", type=Path, default=SHARED, help="holds news/ and recam/")
    with tempfile.TemporaryDirectory() as scratch:
        run(parser.parse_args(), Path(scratch))
