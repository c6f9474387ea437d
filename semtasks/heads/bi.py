"""Embed each article once, and score a pair from the two vectors: symmetric, and useful untrained.

    z = a (u . v - 0.5) + b + w . (features - their training means) + t . (u + v) + o
    score = 2.5 - 1.6 tanh(z / 2)

u and v are the articles' unit vectors, seen from the training articles' mean if `centre` is set. t is `topics`.
o is the offset of the language that both articles are in.
`alignment` divides u . v by what a translation between the two languages keeps of it.
Pairs across languages have their own w, and corrections to a and b. A feature that is no evidence adds nothing.
"""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Self

import numpy as np
import torch
import transformers
from pydantic import Field, field_validator
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from semtasks import console
from semtasks.data.records import ASPECTS, Article, Pair
from semtasks.encoders.batching import windows
from semtasks.encoders.encoder import Tick
from semtasks.encoders.pooling import Pooling
from semtasks.encoders.pretrained import Pretrained, position_limit
from semtasks.encoders.sentence_modules import read_pooling, write_pooling
from semtasks.encoders.tokens import Tokens, head_and_tail
from semtasks.errors import InputError
from semtasks.heads import features, first_fit, offsets
from semtasks.heads.alignment import Alignment
from semtasks.heads.base import Example, Exported, all_inputs
from semtasks.heads.features import Rarity
from semtasks.heads.recent import Recent
from semtasks.heads.similarity import SimilarityHead, squared_error
from semtasks.run.settings import PairSettings

_REMEMBERED_ARTICLES = 8192
_REMEMBERED_PROFILES = 128
_LETTERS_A_TOKEN = 16  # more than any language has
_RIDGE = 0.3
_TOPIC_SCALE = 0.2  # small, so that the ridge holds these many weights back more than the rest
_UNRELATED_COSINE = 0.4
_UNRELATED = (
    "The central bank raised interest rates on Tuesday, and said that prices were still rising too fast.",
    "A late goal gave the home side its first win of the season, in front of a record crowd.",
    "Firefighters brought a forest fire under control after three days, and villagers went back to their homes.",
)


class BiSettings(PairSettings):
    features: bool = False
    first_fit: int = Field(default=300, ge=3)
    centre: bool = False
    topics: bool = False
    language_offsets: bool = False
    rarity: Rarity = "vocabulary"
    """Every recipe says 'article'. This default is what a run means whose stored settings lack it."""
    alignment: str | None = None

    @field_validator("alignment")
    @classmethod
    def _shares(cls, value: str | None) -> str | None:
        return str(Alignment.parse(value)) or None

    @property
    def needs_languages(self) -> bool:
        return bool(self.features or self.language_offsets or self.alignment)

    def fitted_with(self) -> dict[str, object]:
        return super().fitted_with() | {"alignment": self.alignment}


class PairDetail(NamedTuple):
    """What is known of a pair without the encoder."""

    complete: bool
    kept: float = 1.0
    """The share of their cosine that the two languages keep."""
    language: int = offsets.NONE
    across: bool = False
    features: np.ndarray = np.full(2 * len(features.NAMES), np.nan)


class Evidence(NamedTuple):
    parts: list[float]
    """Of z: from the cosine, from the word features, and the rest."""
    shared: list[str]
    differing: list[str]


class BiHead(SimilarityHead[PairDetail]):
    settings_type = BiSettings
    settings: BiSettings
    untrained = MappingProxyType({})
    export_formats = ("sentence-transformers", "onnx")

    @classmethod
    def untrained_length(cls, source: Pretrained) -> int:
        config = source.config()
        pooling = read_pooling(source, config)
        if pooling is None:
            return 128
        named = pooling.max_length or source.tokenizer().model_max_length
        return min(named, 512, position_limit(config) or named)

    def prepare(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self.check_tail(articles=1)
        pooling = read_pooling(self.source, self.configuration)
        self._made_for_it = pooling is not None
        self.alignment = Alignment.parse(self.settings.alignment)
        self.pooling = pooling or Pooling(self.configuration.hidden_size, ["mean"])

    def build(self) -> PreTrainedModel:
        if not self._made_for_it:
            console.warn(
                f"{self.settings.model} is not a sentence encoder, so the bi head will score poorly until it is well "
                "trained; minilm-multilingual is one"
            )
        self.pooling.requires_grad_(not self.keeps_vectors)
        # The columns are those of `_columns`. The slope suits the sentence-transformers models' cosines.
        topics = self.pooling.size if self.settings.topics else 0
        languages = offsets.COUNT * self.settings.language_offsets
        weights = torch.zeros(1 + len(ASPECTS), 4 + 2 * len(features.NAMES) + topics + languages)
        weights[:, 0] = 6.0
        self.own["weights"] = nn.Parameter(weights)
        if self.settings.features:
            self.own["means"] = nn.Parameter(torch.zeros(2 * len(features.NAMES)), requires_grad=False)
        if self.settings.centre:
            self.own["centre"] = nn.Parameter(torch.zeros(self.pooling.size), requires_grad=False)
        if self.settings.language_offsets:
            self.own["languages"] = nn.Parameter(torch.zeros(offsets.COUNT), requires_grad=False)
        profiler = features.Profiler(self.vocabulary, self.settings.rarity)
        self._profile = functools.lru_cache(_REMEMBERED_PROFILES)(profiler.profile)  # one article is in many pairs
        if self.settings.needs_languages:
            _ = Article(_UNRELATED[0]).language_code  # loads the detector now, not in a model's first call
        self._recent = Recent[Tensor](_REMEMBERED_ARTICLES)
        self._vectors: dict[bytes, Tensor] = {}
        """Of every training article, where the encoder is frozen."""
        return self.source.model(transformers.AutoModel, self.configuration)[0]

    def warn_if_unfit(self) -> None:
        vectors = self.embed([Article(text) for text in _UNRELATED], 32, lambda _: None)
        cosine = float((vectors * vectors.roll(1, 0)).sum(1).mean())
        if self._made_for_it and cosine > _UNRELATED_COSINE:
            console.warn(
                f"{self.settings.model} gives unrelated articles a cosine of about {cosine:.1f}, so untrained it "
                'scores every pair as more alike than it is. Use `model="minilm-multilingual"`, or train this one with '
                '`recipe="fast"`'
            )

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        return [*super().pretrained_parameters(), *self.pooling.parameters()]

    def save_stock(self, folder: Path) -> None:
        super().save_stock(folder)
        write_pooling(self.pooling, folder, self.settings.max_length)

    def export(self, folder: Path) -> Exported:
        self.pooling.end_with_centring(self.own.get("centre"))
        self.save_stock(folder)
        parts = ["the mapping of a cosine onto the scale", *["the word features"] * self.settings.features]
        parts += ["the topics"] * self.settings.topics + ["the languages' alignment"] * bool(self.settings.alignment)
        parts += ["the languages' offsets"] * self.settings.language_offsets
        return self.exported("vectors", [f"It gives vectors, not scores. These stay behind: {', '.join(parts)}."])

    def _inputs(self, articles: Iterable[Article], opening: int | None = None) -> list[Tokens]:
        """With `opening`, only so many tokens from the start."""
        length, tail = (opening, 0) if opening else (self.settings.max_length, self.settings.tail)
        room, letters = length - self.vocabulary.overhead(1), opening and opening * _LETTERS_A_TOKEN
        texts = [self.pooling.text(self.settings.text(article)[:letters]) for article in articles]
        encoded = self.vocabulary.encode(texts, None if tail else room)
        return [self.vocabulary.join(head_and_tail(ids, room, tail)) for ids in encoded]

    def encode(self, records: Sequence[Pair]) -> list[Example[PairDetail]]:
        inputs = self._inputs(article for record in records for article in (record.first, record.second))
        return [
            Example(inputs[2 * at : 2 * at + 2], self.target(record), self._detail(record))
            for at, record in enumerate(records)
        ]

    def _detail(self, record: Pair) -> PairDetail:
        settings, sides = self.settings, (record.first, record.second)
        if not settings.can_score(record):
            return PairDetail(complete=False)
        codes = record.language_codes if settings.needs_languages else ("", "")
        kept = self.alignment.between(*map(self.alignment.script_or_language, sides, codes))
        language = offsets.place(*codes) if settings.language_offsets else offsets.NONE
        if not settings.features:
            return PairDetail(True, kept, language)
        first, second = (self._profile(settings.text(side)) for side in sides)
        across = all(codes) and codes[0] != codes[1]
        return PairDetail(True, kept, language, across, features.compare(first, second, across).ravel())

    def _pooled(self, inputs: Sequence[Tokens]) -> Tensor:
        return self.pooling(self.encoder, inputs)

    def _compared(self, vectors: Tensor) -> Tensor:
        return normalize(normalize(vectors) - self.own.get("centre", 0))

    @torch.no_grad()
    def embed(self, articles: Sequence[Article], batch_size: int, tick: Tick, opening: int | None = None) -> Tensor:
        """A unit vector for each article, as the head compares them."""
        if opening is not None and not 8 <= opening <= self.length_limit:
            raise InputError(
                f"`max_length={opening}`: {self.settings.model} reads from 8 to {self.length_limit} tokens"
            )
        if not articles:
            return torch.zeros(0, self.pooling.size)
        return self._compared(self._remembered(self._inputs(articles, opening), batch_size, tick)).cpu()

    def _columns(self, vectors: Tensor, examples: Sequence[Example[PairDetail]]) -> Tensor:
        """[2 * pairs, hidden] to [pairs, columns]."""
        details = [example.detail for example in examples]
        complete, kept, language, across, found = map(self.floats, zip(*details, strict=True))
        first, second = self._compared(vectors).unflatten(0, (-1, 2)).unbind(1)
        cosines = ((first * second).sum(1) / kept - 0.5) * complete
        columns = [torch.stack([cosines, torch.ones_like(cosines), cosines * across, across], 1)]
        columns.append((found - self.own.get("means", 0)).nan_to_num())
        if self.settings.topics:
            columns.append((first + second) * complete[:, None] * _TOPIC_SCALE)
        if self.settings.language_offsets:
            columns.append(offsets.columns(language, self.own["languages"]))
        return torch.cat(columns, 1)

    def _scores(self, columns: Tensor) -> Tensor:
        # A little beyond 1 and 4, so that both can be reached.
        return 2.5 - 1.6 * torch.tanh(columns @ self.own["weights"][: self.width].T / 2)

    @torch.no_grad()
    def evidence(self, record: Pair) -> Evidence:
        (example,), end = self.encode([record]), 4 + 2 * len(features.NAMES)
        columns = self._columns(self._of_pairs([example], 1, lambda _: None), [example])[0]
        terms = columns * self.own["weights"][0]
        meaning, words = float(terms[0] + terms[2]), float(terms[4:end].sum())
        parts = [meaning, words, float(terms.sum()) - meaning - words]
        texts = [self.settings.text(side) for side in (record.first, record.second)]
        profiles = list(map(self._profile, texts))
        return Evidence(parts, *features.terms(profiles, texts, example.detail.features.reshape(2, -1)))

    @property
    def has_first_fit(self) -> bool:
        settings = self.settings
        return not self.restored and (
            settings.features or settings.centre or settings.topics or settings.language_offsets
        )

    @property
    def keeps_vectors(self) -> bool:
        return self.settings.train_layers == 0

    def outputs(self, examples: Sequence[Example[PairDetail]]) -> Tensor:
        inputs = all_inputs(examples)
        known = [self._vectors[t.key] for t in inputs if t.key in self._vectors] if self.keeps_vectors else []
        vectors = torch.stack(known).to(self.encoder.device) if len(known) == len(inputs) else self._pooled(inputs)
        return self._scores(self._columns(vectors, examples))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.keeps_vectors:
            self.encoder.eval()  # without dropout, an article's vector stays the same
        self._recent.clear()  # the weights, or the precision that they run in, are about to change
        return self

    def _remembered(self, inputs: Sequence[Tokens], batch_size: int, tick: Tick) -> Tensor:
        """`_pooled`, once for each distinct article."""

        def pooled(fresh: list[Tokens]) -> Iterable[Tensor]:
            return self.encoder.in_batches(fresh, [len(tokens.ids) for tokens in fresh], self._pooled, batch_size, tick)

        vectors = self._recent.results([tokens.key for tokens in inputs], inputs, pooled, tick)
        return torch.stack(vectors).to(self.encoder.device)

    def _of_pairs(self, examples: Sequence[Example[PairDetail]], batch_size: int, tick: Tick) -> Tensor:
        return self._remembered(all_inputs(examples), 2 * batch_size, lambda articles: tick(articles / 2))

    @torch.no_grad()
    def predict(self, records: Sequence[Pair], batch_size: int, tick: Tick) -> list[np.ndarray]:
        examples = self.encode(records)
        outputs = self._scores(self._columns(self._of_pairs(examples, batch_size, tick), examples))
        return [self.decode(record, row) for record, row in zip(records, outputs.cpu(), strict=True)]

    def fit(self, examples: Sequence[Example[PairDetail]]) -> None:
        super().fit(examples)
        settings = self.settings
        if self.keeps_vectors:
            with console.Meter("Embedding the articles", len(examples), "pairs") as meter:
                for window in windows(examples, 2048):
                    vectors = self._of_pairs(window, 32, meter.advance).cpu()
                    self._vectors.update(zip((tokens.key for tokens in all_inputs(window)), vectors, strict=True))
        if not self.has_first_fit:
            return
        details = [example.detail for example in examples]
        within, across = ([at for at, pair in enumerate(details) if pair.across == kind] for kind in (False, True))
        chosen = first_fit.spread(within, settings.first_fit) + first_fit.spread(across, settings.first_fit // 3)
        sample = [examples[at] for at in chosen]
        if self.keeps_vectors:
            vectors = torch.stack([self._vectors[t.key] for t in all_inputs(sample)]).to(self.encoder.device)
        else:
            with console.Meter("Fitting the last layer", len(sample), "pairs") as meter:
                vectors = self._of_pairs(sample, 32, meter.advance)
        if settings.features:
            self.own["means"].copy_(self.floats([pair.features for pair in details]).nanmean(0).nan_to_num())
        if settings.centre:
            self.own["centre"].copy_(normalize(vectors).mean(0))
        if settings.language_offsets:
            self.own["languages"].copy_(self.floats(offsets.shares([pair.language for pair in details])))
        columns = self._columns(vectors, sample)
        targets = self.floats([example.target for example in sample])

        def losses() -> Tensor:
            return squared_error(self._scores(columns), targets, 1 / self.width) * self.width

        first_fit.minimise(self.own["weights"], losses, _RIDGE)
