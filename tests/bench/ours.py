"""What semtasks does in a turn of the benchmark, and the matrix products that set the limit."""

import itertools
import tempfile

import torch

import semtasks
from semtasks.augment.bertscore import Reranker
from semtasks.encoders import kernels
from semtasks.encoders.processes import ALONE
from semtasks.encoders.runtime import PRECISIONS, Runtime, claim_device
from semtasks.heads.base import open_head
from semtasks.model.loading import open_model
from semtasks.training.choices import choose
from tests.bench.turns import each_call, each_step, read


def flops(job, records):
    """The matrix products that we really do in a forward pass; the last layer does next to none."""
    head = open_head(choose(job.task, None, {"model": job.model, "head": job.head, "max_length": job.length}).settings)
    size, inner, layers = (
        getattr(head.configuration, n) for n in ("hidden_size", "intermediate_size", "num_hidden_layers")
    )
    lengths = [len(tokens.ids) for example in head.encode(records) for tokens in example.inputs]
    return sum(2 * n * size * (layers - 1) * (4 * size + 2 * inner + 2 * n) for n in lengths)


def train(job, turn):
    command, records = semtasks.train_mc if job.task == "mc" else semtasks.train_sim, read(job)
    flags = {"model": job.model, "head": job.head, "max_length": job.length, "batch_size": job.batch, "lr": 2e-5}
    flags |= {"train": job.data, "dev": job.data, "out": tempfile.mkdtemp(dir=job.folder), "device": job.device}
    each_step(turn, lambda: command(**flags), flops=3 * flops(job, records) * job.batch / len(records))


def _load(job):
    """As the commands load it."""
    how = {"max_length": job.length, "device": job.device, "precision": job.precision, "batch_size": 32}
    return open_model(job.run, "sim", processes=ALONE, **how).load()


def predict(job, turn):
    work, model, calls = flops(job, read(job)[: job.rows]), _load(job), itertools.count()

    def call(pairs):
        # A model remembers the rows that it has scored. This head reads no language, so the work stays the same.
        language = f"call{next(calls)}"
        return list(
            model.predict([{"text1": p.first.text, "text2": p.second.text, "lang1": language} for p in pairs]).Overall
        )

    each_call(job, turn, call, flops=work)


def embed(job, turn):
    model = _load(job)

    def call(pairs):
        model._scorers[0].head._recent.clear()  # it would remember the articles
        return model.embed([text for pair in pairs for text in pair.texts]).ravel().tolist()

    each_call(job, turn, call)


def short_pair(job, turn):
    model = semtasks.load(job.run, task="sim", device=job.device)
    for first, second in job.pairs:
        model.predict([{"text1": first, "text2": second}])
        turn.end()


def rerank(job, turn):
    reranker = Reranker(job.model, Runtime.choose(claim_device(job.device), "fp32"), job.layer)
    reranker.packing.pack()
    each_call(job, turn, lambda rows: [record.article for record in reranker.rerank(rows)])


@torch.no_grad()
def matrix_rate(job, turn):
    """The best that any of torch's kernels does in this turn, on matrices of a large encoder's size."""
    device, dtype = claim_device(job.device), PRECISIONS[job.precision].autocast or torch.float32
    size, products = (1024, 4) if job.device == "cpu" else (8192, 16)
    layer, values = torch.nn.Linear(size, 4 * size, device=device), torch.randn(size, size, dtype=dtype, device=device)
    forms = [kernels.Cast(layer, dtype), kernels.pack(layer, dtype)]
    forms += (
        [kernels.OneDnnPacked(layer, dtype)] if job.device == "cpu" and torch.backends.mkldnn.is_available() else []
    )
    while True:
        seconds = [turn.time(lambda form=form: [form(values) for _ in range(products)]) for form in forms]
        turn.end(rate=products * 8 * size**3 / min(seconds))
