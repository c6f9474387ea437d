"""Packing an encoder's linear layers as its runtime computes them fastest, for good or for a while."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import nn

from semtasks.data.records import Task
from semtasks.data.records.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.encoders.allocator import release_freed_memory
from semtasks.encoders.encoder import Encoder
from semtasks.encoders.frozen_states import FrozenStates
from semtasks.encoders.kernels import PackedEachTime
from semtasks.encoders.pretrained import length_limit
from semtasks.encoders.runtime import PRECISIONS, Packer

Slot = tuple[nn.Module, str]
"""A module, and the name of a linear layer in it."""
_SAMPLES: dict[Task, str] = {"mc": "questions_train.jsonl", "sim": "pairs_train.csv"}
# The share of memory that the frozen layers' states may take. On MPS, joining them would make ever new shapes.
_KEPT_SHARE = {"cpu": 0.2, "cuda": 0.1}


class Packing:
    def __init__(self, encoder: Encoder, task: Task) -> None:
        """`task` names the samples that show the layers' typical inputs."""
        self._encoder, self._task = encoder, task
        stack = encoder.layers() or [getattr(encoder.model.base_model, "encoder", nn.Module())]
        self._plain: dict[Slot, nn.Linear] = {
            (parent, name): child
            for layer in stack
            for parent in layer.modules()
            for name, child in parent.named_children()
            if type(child) is nn.Linear
        }

    def pack(self) -> None:
        """For prediction alone. Each plain layer is freed as its packed form is made."""
        packer = self._packer(self._encoder.runtime.precision, self._plain)
        while self._plain:
            slot, layer = self._plain.popitem()
            setattr(*slot, _tidily(packer, layer))

    @contextmanager
    def training(self, *, keep_states: bool) -> Iterator[None]:
        encoder, runtime = self._encoder, self._encoder.runtime
        frozen = self._cheapest(trained=False)
        if frozen and keep_states and encoder.adapter and runtime.device.type in _KEPT_SHARE:
            encoder.frozen_states = FrozenStates(int(runtime.memory * _KEPT_SHARE[runtime.device.type]))
        try:
            with _swapped({slot: runtime.trainable(layer) for slot, layer in self._plain.items()} | frozen):
                yield
        finally:
            encoder.frozen_states = None

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """Within `training`, before its first step: no layer needs a gradient yet, so all run as frozen ones do."""
        with _swapped(self._cheapest(trained=True)):
            yield
        release_freed_memory()

    @contextmanager
    def predicting(self) -> Iterator[None]:
        """Within `training`: compute as a loaded model will, so that the dev scores are the saved run's."""
        packer = self._packer(self._encoder.runtime.precision, self._plain)
        with (
            self._keeping_nothing(),
            _swapped({slot: PackedEachTime(layer, packer) for slot, layer in self._plain.items()}),
        ):
            yield

    @contextmanager
    def _keeping_nothing(self) -> Iterator[None]:
        kept, self._encoder.frozen_states = self._encoder.frozen_states, None
        try:
            yield
        finally:
            self._encoder.frozen_states = kept

    def _cheapest(self, *, trained: bool) -> dict[Slot, nn.Module]:
        """The frozen layers, or the others, in the runtime's precision for layers without gradients."""
        precision = self._encoder.runtime.frozen
        layers = {slot: layer for slot, layer in self._plain.items() if layer.weight.requires_grad == trained}
        if not (precision and layers):
            return {}
        with self._keeping_nothing(), _swapped(layers):  # plain, so that the packer can watch them
            packer = self._packer(precision, layers)
        return {slot: _tidily(packer, layer) for slot, layer in layers.items()}

    def _packer(self, precision: str, layers: Mapping[Slot, nn.Linear]) -> Packer:
        return PRECISIONS[precision].packer(list(layers.values()), self._run_samples)

    @torch.no_grad()
    def _run_samples(self) -> None:
        encoder, vocabulary = self._encoder.eval(), self._encoder.vocabulary
        texts = [text for record in DataFile(SAMPLES / _SAMPLES[self._task]) for text in record.texts]
        room = length_limit(encoder.model.config, vocabulary.tokenizer) - vocabulary.overhead(2)
        passages = vocabulary.encode([" ".join(texts[start::6]) for start in range(6)], min(room // 2, 60))
        encoder.token_states([vocabulary.join(*passages[start : start + 2]) for start in range(0, 6, 2)])


def _tidily(packer: Packer, layer: nn.Linear) -> nn.Module:
    release_freed_memory(layer.weight.nbytes)
    return packer(layer)


@contextmanager
def _swapped(layers: Mapping[Slot, nn.Module]) -> Iterator[None]:
    before = {slot: getattr(*slot) for slot in layers}
    try:
        for slot, layer in layers.items():
            setattr(*slot, layer)
        yield
    finally:
        for slot, layer in before.items():
            setattr(*slot, layer)
