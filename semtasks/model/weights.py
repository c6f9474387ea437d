"""Loading the weights of a model's members. This is where `Model` first needs torch."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import torch

from semtasks import console
from semtasks.augment.bertscore import Reranker
from semtasks.data.records import Record
from semtasks.data.records.quality import is_english_only
from semtasks.data.records.warming import warm_up
from semtasks.encoders.packing import Packing
from semtasks.encoders.pretrained import Embeddings
from semtasks.encoders.processes import Processes
from semtasks.encoders.runtime import Runtime, choose_device, device_for
from semtasks.errors import explaining_memory
from semtasks.heads import head_class
from semtasks.heads.base import OWN_WEIGHTS, Head, open_head
from semtasks.model.members import Member
from semtasks.model.scorer import Scorer


def load_scorers(
    members: Sequence[Member], records: Iterable[Record], device: str, precision: str, processes: Processes | None
) -> list[Scorer]:
    """`records` are checked before any weights load.

    A command has `processes`, and sets the process up for its work. Without them the model is a program's guest: it
    changes nothing there, and owns all its weights, so that its files may change or go.
    """
    if processes:
        runtime = Runtime.for_predicting(device, precision, processes)
    else:
        warm_up(detector=any(m.settings.task == "sim" and is_english_only(m.settings.model) for m in members))
        runtime = Runtime.choose(choose_device(device_for(device, precision)), precision)
    heads = [_open(member, "in its file" if processes else "as stored") for member in members]
    for head in heads:
        head.check(records)
    # A new pooler or task head draws its weights.
    with explaining_memory("use a smaller model, or fewer at once"), torch.random.fork_rng(devices=[]):
        scorers = [_load(member, head, runtime) for member, head in zip(members, heads, strict=True)]
    console.note(f"Computing on {runtime}.")
    return scorers


def _open(member: Member, embeddings: Embeddings) -> Head:
    settings, source = member.settings, replace(member.source, embeddings=embeddings)
    if not (member.run or member.max_length):
        settings = settings.model_copy(update={"max_length": head_class(settings.head).untrained_length(source)})
    return open_head(settings, source)


def _load(member: Member, head: Head, runtime: Runtime) -> Scorer:
    with runtime.float32():
        head.load(runtime)
        if member.run and not head.restored:
            raise member.run.damage(f"model/{OWN_WEIGHTS} is missing or does not match its run.json")
        Packing(head.encoder, head.settings.task).pack()
        if not (member.run and member.settings.reranker):
            return Scorer(head, fitness_unknown=not member.run)
        reranker = Reranker(str(member.run.reranker), runtime)
        reranker.packing.pack()
        return Scorer(head, reranker)
