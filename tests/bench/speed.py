"""`make bench`: semtasks beside each peer at its best, taking turns on the same data, model and length."""

import argparse
import functools
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from tests.bench import inputs
from tests.bench.turns import race
from tests.helpers import SHARED


def in_child(function, *arguments, **options):
    """This process stays small, since on Linux a contestant's peak memory would start from its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments, **options).result()


def seconds(turns):
    return median(turn.seconds for turn in turns)


def show(work, against, ours, peer, rates=(), check=""):
    """A ratio is taken within each round, and the median over the rounds."""
    ratios = sorted(theirs.seconds / mine.seconds for mine, theirs in zip(ours, peer, strict=True))
    cells = [work, against, *(f"{float(f'{seconds(turns):.3g}'):g}" for turns in (ours, peer))]
    cells += [f"{median(ratios):.2f}" + (f" ({ratios[0]:.2f} to {ratios[-1]:.2f})" if ratios[1:] else "")]
    cells += [f"{ours[-1].peak / 1e9:.2f}, {peer[-1].peak / 1e9:.2f}", ""]
    if rates:
        share = median(turn.flops / turn.seconds / limit.rate for turn, limit in zip(ours, rates, strict=True))
        cells[-1] = f"{share:.0%} of {median(limit.rate for limit in rates) / 1e9:.0f}"
    print("|", " | ".join([*cells, check]), "|", flush=True)


def gap(ours, peer):
    return f"within {max(abs(a - b) for a, b in zip(ours[0].values, peer[0].values, strict=True)):.0e}"


def at_its_best(peer, job, variants):
    """The job with the fastest of the peer's settings, by a short heat."""
    heats = race([(peer, job | variant) for variant in variants], 2)
    totals = [sum(turn.seconds for turn in turns) for turns in heats]
    return job | variants[totals.index(min(totals))]


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        # The tokenizer of the models that need no download knows only the samples' words.
        self.real = options.models == "pretrained" and (options.data / "news/train.csv").is_file()
        inputs.write_data(folder, options.data, self.real, max((options.steps + 2) * 8, 200))
        self.machine, job = in_child(inputs.machine)
        self.gpu, self.auto = job["device"] != "cpu", job["precision"]
        job |= {"folder": str(folder), "batch": 8, "rows": 192 if self.gpu else 8, "cpu_time": options.cpu_time}
        self.pairs = job | {"task": "sim", "head": "cross", "length": 256, "data": str(folder / "sim.jsonl")}
        self.questions = job | {"task": "mc", "head": "classifier", "length": 128, "data": str(folder / "mc.jsonl")}
        self.batches = [{"batch": size} for size in ((32, 128) if self.gpu else (1, 8))]

    def model(self, name):
        return in_child(inputs.model, name, self.folder, self.options.models)

    def run(self, name, **settings):
        run = in_child(inputs.run, name, self.folder, self.options.models, **settings)
        return {"run": run, "model": f"{run}/model"}

    @functools.cached_property
    def cross(self):
        return self.pairs | self.run("mbert")

    @functools.cached_property
    def graphs(self):
        return in_child(inputs.onnx_graphs, self.cross["model"], self.folder)

    def _train(self, job):
        best = at_its_best("peers.trainer", job, [{"parts": parts} for parts in (1, 4)])
        ours, peer, rates = race(
            [("ours.train", job), ("peers.trainer", best), ("ours.matrix_rate", job)], self.options.steps
        )
        show(f"Training step, {job['head']} head, {self.auto}", f"Trainer, {best['parts']} part(s)", ours, peer, rates)

    def train_cross(self):
        self._train(self.pairs | {"model": self.model("mbert")})

    def train_classifier(self):
        self._train(self.questions | {"model": self.model("roberta-base")})

    def _predict(self, precision, peer, name, variants):
        job = self.cross | {"precision": precision}
        best = at_its_best(peer, job, variants)
        limit = [] if precision == "int8" else [("ours.matrix_rate", job)]
        ours, theirs, *rates = race([("ours.predict", job), (peer, best), *limit], self.options.repeats)
        how = ", ".join([name, *([Path(best["graph"]).stem] if "graph" in best else []), f"batch {best['batch']}"])
        show(f"Predicting, {precision}", how, ours, theirs, next(iter(rates), ()), gap(ours, theirs) if limit else "")

    def _predict_against_onnx(self, precision):
        if not self.gpu:
            variants = [{"graph": graph} | batch for graph in self.graphs[precision] for batch in self.batches]
            self._predict(precision, "peers.onnx_runtime", "ONNX Runtime", variants)

    def predict_fp32(self):
        self._predict_against_onnx("fp32")

    def predict_int8(self):
        self._predict_against_onnx("int8")

    def predict_half(self):
        if self.auto != "fp32":
            self._predict(self.auto, "peers.cross_encoder", "CrossEncoder", self.batches)

    def embed(self):
        model = self.model("granite-r2")
        job = self.pairs | {"model": model, "run": model, "length": 512}
        best = at_its_best("peers.encode", job, self.batches)
        ours, peer = race([("ours.embed", job), ("peers.encode", best)], self.options.repeats)
        show(f"Embedding, Granite R2, {self.auto}", f"encode, batch {best['batch']}", ours, peer, check=gap(ours, peer))

    def short_pair(self):
        job = self.pairs | self.run("granite-multilingual", recipe="fast")
        job |= {"pairs": inputs.short_pairs(self.folder, 102)}
        ours, peer = race([("ours.short_pair", job), ("peers.short_pair", job | {"precision": "fp32"})], 100)
        extra = median(mine.seconds - theirs.seconds for mine, theirs in zip(ours, peer, strict=True))
        show("One short pair, `fast` run", "encode", ours, peer, check=f"{1000 * extra:+.1f} ms")

    def rerank(self):
        job = self.questions | {"model": self.model("bert"), "layer": 1 if self.options.models == "tiny" else 9}
        ours, peer = race([("ours.rerank", job), ("peers.bert_score", job)], self.options.repeats)
        show(
            "Re-ranking, fp32",
            "bert-score",
            ours,
            peer,
            check="same order" if ours[0].values == peer[0].values else "another order",
        )


ROWS = [
    "train-cross",
    "train-classifier",
    "predict-fp32",
    "predict-half",
    "predict-int8",
    "embed",
    "short-pair",
    "rerank",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=ROWS, default=ROWS, help="rows that this device can't run are left out"
    )
    parser.add_argument("--steps", type=int, default=8, help="timed training steps of each contestant")
    parser.add_argument("--repeats", type=int, default=9, help="timed calls of each prediction")
    parser.add_argument("--threads", type=int, help="of each contestant (default: torch's)")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on cores that other programs share")
    parser.add_argument("--models", choices=["pretrained", "full-size", "tiny"], default="pretrained")
    parser.add_argument("--data", type=Path, default=SHARED, help="holds news/ and recam/")
    options = parser.parse_args()
    if options.threads:
        os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = str(options.threads)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        print(f"{bench.machine}; {options.models} models; {'real' if bench.real else 'sample'} data\n")
        print("| Work | Peer | Ours, s | Peer, s | Ratio (range) | Peak GB: ours, peer | Share of GFLOP/s | Check |")
        print("| --- " * 8 + "|", flush=True)
        for row in options.only:
            getattr(bench, row.replace("-", "_"))()
