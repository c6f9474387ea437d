"""Embed each article once, and score a pair from the two vectors: symmetric, and useful untrained.

    z = a (u . v - 0.5) + b + w . (features - their training means) + t . (u + v)
    score = 2.5 - 1.6 tanh(z / 2)

u and v are the articles' unit vectors, seen from the training articles' mean if `centre` is set. t is `topics`.
Pairs across languages have their own w, and corrections to a and b. A feature that is no evidence adds nothing.
"""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import normalize

from semtasks import console
from semtasks.data.records import ASPECTS, Pair
from semtasks.encoders import pretrained
from semtasks.encoders.devices import full_precision, put
from semtasks.encoders.tokens import Tokens, head_and_tail
from semtasks.heads import features, first_fit
from semtasks.heads.base import Example, Tick, all_inputs
from semtasks.heads.similarity import SimilarityHead, squared_error

_POOLING_KEY = "semtasks_pooling"
_REMEMBERED_ARTICLES = 8192
_RIDGE = 0.3
_TOPIC_SCALE = 0.2  # small, so that the ridge holds these many weights back more than the rest


class Surface(NamedTuple):
    """What is known of a pair without the encoder."""

    complete: bool
    across: bool = False
    features: np.ndarray = np.full(2 * len(features.NAMES), np.nan)


def _key(tokens: Tokens) -> bytes:
    return hashlib.blake2b(np.array(tokens.ids).tobytes(), digest_size=16).digest()


class BiHead(SimilarityHead):
    def build(self) -> Any:
        config = self.configuration
        pooling = getattr(config, _POOLING_KEY, None) or pretrained.sentence_pooling(self.source)
        if pooling is None:
            console.warn(
                f"{self.settings.model} is not a sentence encoder, so --head bi will score poorly until it is well "
                "trained; minilm-multilingual is one"
            )
        setattr(config, _POOLING_KEY, pooling or "mean")
        # The columns are those of `_evidence`. The slope suits the sentence-transformers models' cosines.
        topics = config.hidden_size if self.settings.topics else 0
        weights = torch.zeros(1 + len(ASPECTS), 4 + 2 * len(features.NAMES) + topics)
        weights[:, 0] = 6.0
        self.own["weights"] = nn.Parameter(weights)
        if self.settings.features:
            self.own["means"] = nn.Parameter(torch.zeros(2 * len(features.NAMES)), requires_grad=False)
        if self.settings.centre:
            self.own["centre"] = nn.Parameter(torch.zeros(config.hidden_size), requires_grad=False)
        self._profiler = features.Profiler(self.vocabulary)
        self._vectors: OrderedDict[bytes, Tensor] = OrderedDict()
        self._most_vectors = _REMEMBERED_ARTICLES
        return pretrained.load_weights(transformers.AutoModel, self.source, config)[0]

    def encode(self, records: Sequence[Pair]) -> list[Example]:
        room, tail = self.settings.max_length - self.vocabulary.overhead(1), self.settings.tail
        articles = self.article_ids([article for record in records for article in (record.first, record.second)])
        inputs = [self.vocabulary.join(head_and_tail(ids, room, tail)) for ids in articles]
        return [
            Example(inputs[2 * at : 2 * at + 2], self.target(record), self._surface(record))
            for at, record in enumerate(records)
        ]

    def _surface(self, record: Pair) -> Surface:
        complete = bool(self.text(record.first) and self.text(record.second))
        if not (complete and self.settings.features):
            return Surface(complete)
        first, second = (self._profiler.profile(side, self.text(side)) for side in (record.first, record.second))
        return Surface(True, features.crosses_languages(first, second), features.compare(first, second).ravel())

    def embed(self, inputs: Sequence[Tokens]) -> Tensor:
        if getattr(self.configuration, _POOLING_KEY) == "first":
            return self.encoder.states(inputs, [[0]] * len(inputs)).float()
        states = self.encoder.states(inputs).float()
        return torch.stack([part.mean(0) for part in states.split([len(tokens.ids) for tokens in inputs])])

    def _evidence(self, vectors: Tensor, examples: Sequence[Example]) -> Tensor:
        """[2 * pairs, hidden] to [pairs, columns]."""
        complete, across, found = (
            put(np.array(column), self.device, torch.float32)
            for column in zip(*(example.detail for example in examples), strict=True)
        )
        first, second = normalize(normalize(vectors) - self.own.get("centre", 0)).unflatten(0, (-1, 2)).unbind(1)
        cosines = ((first * second).sum(1) - 0.5) * complete
        columns = [torch.stack([cosines, torch.ones_like(cosines), cosines * across, across], 1)]
        columns.append((found - self.own.get("means", 0)).nan_to_num())
        if self.settings.topics:
            columns.append((first + second) * complete[:, None] * _TOPIC_SCALE)
        return torch.cat(columns, 1)

    def _scores(self, evidence: Tensor) -> Tensor:
        with full_precision(self.device):
            # A little beyond 1 and 4, so that both can be reached.
            return 2.5 - 1.6 * torch.tanh(evidence @ self.own["weights"][: self.width].T / 2)

    @property
    def _frozen(self) -> bool:
        return self.settings.train_layers == 0

    def outputs(self, examples: Sequence[Example]) -> Tensor:
        inputs = all_inputs(examples)
        known = [self._vectors[key] for key in map(_key, inputs) if key in self._vectors] if self._frozen else []
        vectors = torch.stack(known).to(self.device) if len(known) == len(inputs) else self.embed(inputs)
        return self._scores(self._evidence(vectors, examples))

    def train(self, mode: bool = True) -> "BiHead":
        super().train(mode)
        if self._frozen:
            self.encoder.eval()  # without dropout, an article's vector stays the same
        elif mode:
            self._vectors.clear()  # the weights are about to change
        return self

    def _remember(self, inputs: Sequence[Tokens], batch_size: int, tick: Tick) -> list[bytes]:
        """Embed the articles that are not yet known, and return the key of each input."""
        keys = [_key(tokens) for tokens in inputs]
        fresh = {key: tokens for key, tokens in zip(keys, inputs, strict=True) if key not in self._vectors}
        sizes = [len(tokens.ids) for tokens in fresh.values()]
        found = self.in_batches(list(fresh.values()), sizes, self.embed, 2 * batch_size, lambda n: tick(n / 2))
        tick((len(inputs) - len(fresh)) / 2)
        self._vectors.update(zip(fresh, found, strict=True))
        return keys

    def _remembered(self, inputs: Sequence[Tokens], batch_size: int, tick: Tick) -> Tensor:
        """`embed`, once for each distinct article."""
        vectors = torch.stack([self._vectors[key] for key in self._remember(inputs, batch_size, tick)])
        while len(self._vectors) > self._most_vectors:
            self._vectors.popitem(last=False)
        return vectors.to(self.device)

    @torch.no_grad()
    def predict(self, records: Sequence[Pair], batch_size: int, tick: Tick) -> list[np.ndarray]:
        examples = self.encode(records)
        outputs = self._scores(self._evidence(self._remembered(all_inputs(examples), batch_size, tick), examples))
        return [self.decode(record, row) for record, row in zip(records, outputs.cpu(), strict=True)]

    def fit(self, examples: Sequence[Example]) -> None:
        super().fit(examples)
        settings = self.settings
        if self._frozen:
            self._most_vectors = _REMEMBERED_ARTICLES + 2 * len(examples)
            with console.Meter("Embedding the articles", len(examples), "pairs") as meter:
                self._remember(all_inputs(examples), 32, meter.advance)
        if self.restored or not (settings.features or settings.centre or settings.topics):
            return
        within, across = ([example for example in examples if example.detail.across == kind] for kind in (False, True))
        sample = first_fit.spread(within, settings.first_fit) + first_fit.spread(across, settings.first_fit // 3)
        with console.Meter("Fitting the last layer", len(sample), "pairs") as meter:
            vectors = self._remembered(all_inputs(sample), 32, meter.advance)
        if settings.features:
            found = put(np.array([example.detail.features for example in examples]), self.device, torch.float32)
            self.own["means"].copy_(found.nanmean(0).nan_to_num())
        if settings.centre:
            self.own["centre"].copy_(normalize(vectors).mean(0))
        evidence = self._evidence(vectors, sample)
        targets = put([example.target for example in sample], self.device, torch.float32)

        def losses() -> Tensor:
            return squared_error(self._scores(evidence), targets, 1 / self.width) * self.width

        first_fit.minimise(self.own["weights"], losses, _RIDGE)
