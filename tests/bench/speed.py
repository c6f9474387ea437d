"""`make bench`: semtasks and each peer in turn, on the same data, model, length and batch size."""

import argparse
import json
import math
import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from semtasks.data.reading import DataFile
from tests.bench import inputs

ROOT = Path(__file__).parent.parent.parent
QUICK = {"recipe": "fast", "max_length": 56, "train_layers": 4, "lr": 2e-4, "epochs": 1}
PARTS = ["train-sim", "train-mc", "quality", "predict-sim", "predict-mc", "rerank"]


def prepare(folder, kind):
    import torch

    models = {name: inputs.model(name, folder, kind) for name in inputs.SHAPES}
    models["sim"] = inputs.with_head("sim", models["mbert"], folder, 256)
    models["mc"] = inputs.with_head("mc", models["roberta-base"], folder, 128)
    return models, torch.cuda.get_device_name() if torch.cuda.is_available() else None


def measure(contestant, job):
    command = [sys.executable, "-m", "tests.bench.contestants", contestant, json.dumps(job)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        sys.exit(f"{contestant} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def show(work, ours, peer, target, rate, check="", held=True):
    ratio = peer["seconds"] / ours["seconds"]
    share = f"{ours['flops'] / ours['seconds'] / rate:.0%}" if "flops" in ours else ""
    cells = [work, f"{ours['seconds']:.3g}", f"{peer['seconds']:.3g}", f"{ratio:.2f}", target]
    cells += ["met" if ratio >= target and held else "missed", f"{ours['peak'] / 1e9:.1f}, {peer['peak'] / 1e9:.1f}"]
    print("|", " | ".join(map(str, [*cells, share, check])), "|", flush=True)


def run(options, folder):
    # The tokenizer of the models that need no download knows only the samples' words.
    real = options.models == "pretrained" and (options.data / "news/train.csv").is_file()
    inputs.write_data(folder, options.data, real, max((options.steps + 2) * 8, 48))
    # In a child, since on Linux a contestant's peak memory would start from this process's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        models, gpu = pool.submit(prepare, folder, options.models).result()
    job = {"folder": str(folder), "device": "cuda" if gpu else "cpu", "steps": options.steps, "batch": 8}
    job["repeats"] = options.repeats
    sim = job | {"task": "sim", "head": "cross", "model": models["sim"], "length": 256, "rows": 24}
    mc = job | {"task": "mc", "head": "classifier", "model": models["mc"], "length": 128, "rows": 16}
    for task in (sim, mc):
        task.update(data=str(folder / f"{task['task']}.jsonl"), rows=task["rows"] * (8 if gpu else 1))
    matrices = measure("matrix_rate", sim)
    rate, only = matrices["flops"] / matrices["seconds"], options.only
    print(f"{gpu or 'CPU'}: {rate / 1e9:.0f} GFLOP/s; {options.models} models; {'real' if real else 'sample'} data\n")
    print("| Work | Ours, s | Peer, s | Ratio | Target | | Peak GB: ours, peer | Share of matrix rate | Check |")
    print("| --- " * 9 + "|")
    if "train-sim" in only or "quality" in only:
        ours, stock = measure("train_ours", sim), measure("train_peer", sim)
        show("Training step, cross head", ours, stock, 1.3, rate, held=ours["peak"] <= stock["peak"])
    if "train-mc" in only:
        ours, peer = measure("train_ours", mc), measure("train_peer", mc)
        show("Training step, classifier head", ours, peer, 1.3, rate, held=ours["peak"] <= peer["peak"])
        ours = measure("train_ours", mc | {"head": "cloze", "model": models["roberta-base"]})
        show("Training step, cloze head", ours, peer, 6, rate)
    if "quality" in only and real:
        files = {name: str(options.data / f"news/{name}.csv") for name in ("train", "dev")}
        ours = measure("quality_ours", sim | files | {"settings": QUICK})
        epoch = stock | {"seconds": stock["seconds"] * math.ceil(sum(1 for _ in DataFile(files["train"])) / 8)}
        show("Time to Pearson 0.779", ours, epoch, 10, rate, f"Pearson {ours['pearson']:.3f}", ours["pearson"] >= 0.779)
    for task in (task for task in (sim, mc) if f"predict-{task['task']}" in only):
        peer = measure("predict_peer", task)
        for contestant, name, target in [("predict_ours", "", 1.15), ("predict_int8", " --int8", 2)][: 1 if gpu else 2]:
            ours = measure(contestant, task)
            gap = max(abs(a - b) for a, b in zip(ours["values"], peer["values"], strict=True))
            exact = bool(name or gpu) or gap < 1e-4
            show(f"predict{name}, {task['head']} head", ours, peer, target, rate, f"within {gap:.0e}", exact)
    if "rerank" in only:
        task = mc | {"model": models["bert"], "layer": 1 if options.models == "tiny" else 9}
        ours, peer = measure("rerank_ours", task), measure("rerank_peer", task)
        same = ours["values"] == peer["values"]
        show("rerank", ours, peer, 1.2, rate, "same order" if same else "another order", same)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=24, help="timed training steps of each contestant")
    parser.add_argument("--repeats", type=int, default=3, help="timed calls of each prediction")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", choices=["pretrained", "full-size", "tiny"], default="pretrained")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data", help="holds news/ and recam/")
    with tempfile.TemporaryDirectory() as scratch:
        run(parser.parse_args(), Path(scratch))
