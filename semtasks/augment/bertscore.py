"""Sentence re-ranking by BERTScore (Zhang et al., 2020), as in Xie et al. (2021), section 2."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
import transformers
from torch import Tensor

from semtasks import registry
from semtasks.augment import sentences
from semtasks.data.records import Question
from semtasks.encoders.batching import windows
from semtasks.encoders.encoder import Encoder
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.packing import Packing
from semtasks.encoders.pretrained import Pretrained, length_limit
from semtasks.encoders.runtime import Runtime
from semtasks.encoders.tokens import Vocabulary
from semtasks.errors import InputError

_LAYER_KEY = "semtasks_bertscore_layer"


def f1(candidate: Tensor, reference: Tensor, content: slice) -> float:
    """Each token takes its best cosine in the other text. Special tokens are matched to, but not counted."""
    cosines = candidate @ reference.T
    if not cosines[content, content].numel():
        return 0.0
    precision, recall = cosines[content].amax(1).mean(), cosines[:, content].amax(0).mean()
    return float((2 * precision * recall / (precision + recall)).nan_to_num(0, 0, 0))


class Reranker:
    def __init__(self, model: str, runtime: Runtime, layer: int | None = None, batch_size: int = 64) -> None:
        source = Pretrained.find(model)
        config, tokenizer = source.encoder_parts()
        depth, listed = config.num_hidden_layers, registry.lookup(source.location)
        # The layers that bert-score's authors tuned mostly lie three quarters of the way up.
        default = getattr(config, _LAYER_KEY, None) or (listed and listed.bertscore_layer) or round(depth * 0.75)
        layer = default if layer is None else layer
        if not 1 <= layer <= depth:
            raise InputError(f"`layer={layer}`: {model} has layers 1 to {depth}")
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layer]
        config.num_hidden_layers = layer  # the layers above are never loaded
        setattr(config, _LAYER_KEY, layer)
        self._vocabulary = Vocabulary(tokenizer)
        self._room = length_limit(config, tokenizer) - self._vocabulary.overhead(1)
        self.encoder = Encoder(source.model(transformers.AutoModel, config)[0], self._vocabulary, runtime)
        self.packing = Packing(self.encoder.to(runtime.device).eval(), "mc")
        self._batch_size = batch_size

    def save(self, folder: Path) -> None:
        with quiet():
            self.encoder.model.save_pretrained(folder)
            self._vocabulary.tokenizer.save_pretrained(folder)

    @torch.no_grad()
    def _embed(self, texts: Sequence[str]) -> dict[str, Tensor]:
        inputs = [self._vocabulary.join(ids) for ids in self._vocabulary.encode(texts, self._room)]
        sizes = [len(tokens.ids) for tokens in inputs]
        vectors: dict[str, Tensor] = {}
        for batch in self.encoder.batches(sizes, self._batch_size):
            states = torch.nn.functional.normalize(self.encoder.token_states([inputs[i] for i in batch]), dim=2).cpu()
            vectors.update((texts[i], found[: sizes[i]]) for i, found in zip(batch, states, strict=True))
        return vectors

    def scores(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """BERTScore F1 of each (sentence, question), without idf weights."""
        start = self._vocabulary.offset
        content = slice(start, start - self._vocabulary.overhead(1) or None)
        found: dict[tuple[str, str], float] = {}
        for window in windows(dict.fromkeys(pairs), 1024):
            vectors = self._embed(list(dict.fromkeys(text for pair in window for text in pair)))
            found.update((pair, f1(vectors[pair[0]], vectors[pair[1]], content)) for pair in window)
        return [found[pair] for pair in pairs]

    def rerank(self, records: Sequence[Question], tick: Callable[[int], None] = lambda _: None) -> list[Question]:
        """Each article's sentences from the best to the worst, ties in their original order."""
        done: list[tuple[int, str]] = []
        processes = self.encoder.runtime.processes
        for window in processes.share(list(windows(range(len(records)), 16))):
            split = [[piece.strip() for piece in sentences.split(records[i].article)] for i in window]
            pairs = [(piece, records[i].question) for i, pieces in zip(window, split, strict=True) for piece in pieces]
            scores = iter(self.scores(pairs))
            for position, pieces in zip(window, split, strict=True):
                ranked = sorted([(next(scores), piece) for piece in pieces], key=lambda entry: -entry[0])
                done.append((position, " ".join(piece for _, piece in ranked)))
            tick(len(window) * processes.count)
        return [replace(records[position], article=article) for position, article in sorted(processes.gather(done))]
