"""`make news-scorer`: fits the two networks of the ready scorer of stories, on the training parts of the feeds."""

import argparse
import functools
import itertools
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save

import semtasks
from semtasks.data.records import Article
from semtasks.stories import copies, neighbours, placing, reading, scorer, words
from semtasks.stories.evidence import KINDS, Evidence
from semtasks.stories.index import TOKENS
from semtasks.stories.profiles import UNRELATED, Census, Profiles, origin_of, unit
from tests.helpers import SHARED
from tests.ready import feeds

PERCEPTRONS, WIDTHS, STEPS, BATCH = 4, (96, 32), 14_000, 512
MOST_PAIRS = 12_000
LENIENCY = 0.5
"""Added to the log-odds. B-cubed was best at a cut of 0.3 to 0.4 on a held-out quarter of the training parts."""
# Where the columns of `Evidence.in_context` must not lower the chance, and where they must not raise it.
RISING = [0, *(2 + 8 * row + at for row in range(4) for at in range(len(KINDS) - 1)), 42, *range(49, 58)]
FALLING = [1, 47]


class Examples(NamedTuple):
    """Of one collection."""

    evidence: Evidence
    likely: np.ndarray
    pairs: np.ndarray
    same: np.ndarray
    weights: np.ndarray


@functools.cache
def _input(article):
    return reading.of_stripped(article, TOKENS)


@functools.cache
def _terms(article):
    return words.terms(article.title, article.text, article.language)


def _disguised(vector, terms, language, generator):
    """No feed has real stories across languages with their dates, so some articles are made to look translated.

    The vector is blurred, and words get other ids, but for numbers and, the more so in an even language, names.
    """
    own, blur = (unit(source.standard_normal(len(vector))) for source in (np.random.default_rng(language), generator))
    terms, chance = terms.copy(), (terms["id"] // 2 * (2 * language + 1)) % 101 / 101
    is_name = (terms["rarity"] >= words.NAME) & (chance < (0.2 if language % 2 else 0.6))
    kept = is_name | (terms["id"] & words.NUMBER > 0) | (chance < 0.1 * (1 - language % 2))
    terms["id"][~kept] ^= language << 20
    return unit(vector + 0.2 * own + generator.uniform(0.3, 0.7) * blur), np.sort(terms, order="id")


def _blended(vectors, terms, generator):
    """Some of each one's words, in a new order, and as many that are its own, but for those that both have."""
    share, blur = generator.uniform(0.3, 1), unit(generator.standard_normal(len(vectors[0])))
    mixed = np.concatenate(
        [own[generator.random(len(own)) < part] for own, part in zip(terms, (share, 1 - share), strict=True)]
    )
    in_both = np.isin(mixed["id"], terms[0]["id"]) & np.isin(mixed["id"], terms[1]["id"])
    changed = generator.random(len(mixed)) < np.where(in_both, 0.15, 0.65)
    mixed["id"][changed] ^= 2 * generator.integers(2**28, size=changed.sum(), dtype=np.uint32)
    mixed["at"] = (mixed["at"].clip(max=400) * generator.uniform(0.5, 1.5, len(mixed))).astype(np.uint16)
    vector = unit(share * vectors[0] + (1 - share) * vectors[1]) + generator.uniform(0.35, 0.8) * blur
    return unit(vector), mixed[np.unique(mixed["id"], return_index=True)[1]]


def examples(rows, vectors, origin, generator):
    """The likely pairs, those a few steps further, and a few at random: all chosen without a look at the labels."""
    rows = sorted(rows, key=lambda row: zlib.crc32(row.article.whole.encode()))
    articles, days = [row.article for row in rows], [row.day for row in rows]
    embedded = np.array([vectors[_input(article)] for article in articles])
    terms, languages = [*map(_terms, articles)], [article.language for article in articles]
    for at, row in enumerate(rows):
        if other := row.blended_with:
            both = embedded[at], vectors[_input(other)]
            embedded[at], terms[at] = _blended(both, (terms[at], _terms(other)), generator)
        if row.disguise:
            embedded[at], terms[at] = _disguised(embedded[at], terms[at], row.disguise, generator)
            languages[at] = str(row.disguise)
    profiles = Profiles.of(embedded, terms, languages, days)
    reports = np.unique(copies.originals(profiles, len(rows)))
    if len(reports) < 2:
        return None
    census, profiles = Census(origin), profiles[reports]
    census.count(profiles)
    evidence = Evidence(profiles, census)
    likely = placing.likely_pairs(evidence, len(reports))
    evidence.meet(likely, evidence.of_pairs(likely))

    ends = np.concatenate([likely, likely[::-1]], 1)
    ends = ends[:, np.argsort(ends[0], kind="stable")]
    starts = np.searchsorted(ends[0], np.arange(len(reports) + 1))
    walk = [np.tile(np.arange(len(reports)), 5)]
    for _ in range(5):
        walk.append(ends[1, generator.integers(starts[walk[-1]], starts[walk[-1] + 1])])
    further = np.stack([walk[0], walk[2]]), np.stack([walk[0], walk[5]])
    pairs = neighbours.distinct(likely, *further, generator.integers(len(reports), size=(2, len(reports))))
    pairs = pairs[:, generator.permutation(pairs.shape[1])[:MOST_PAIRS]]
    stories = np.unique([rows[at].story for at in reports], return_inverse=True)[1]
    weights = np.bincount(stories)[stories][pairs].prod(0) ** -0.075  # a pair of large stories matters a little less
    return Examples(evidence, likely, pairs, np.equal(*stories[pairs]), weights / weights.sum() * len(weights) ** 0.5)


def fit(inputs, same, weights, noise, order):
    """`noise` blurs the inputs, and `order` is how hard the rising and falling columns are held to that."""
    torch.manual_seed(0)
    batches = np.random.default_rng(0).choice(len(same), (STEPS, BATCH), p=weights / weights.sum())
    sample = inputs[batches[:200].ravel()].astype(np.float32)
    mean, spread, (lowest, highest) = sample.mean(0), sample.std(0) + 1e-3, np.quantile(sample, [1e-4, 1 - 1e-4], 0)
    signs = torch.zeros(len(mean))
    signs[RISING], signs[FALLING] = 1, -1
    shapes = list(itertools.pairwise([len(mean), *WIDTHS, 1]))
    matrices = [(torch.randn(PERCEPTRONS, *shape) / shape[0] ** 0.5).requires_grad_() for shape in shapes]
    biases = [torch.zeros(PERCEPTRONS, 1, shape[1], requires_grad=True) for shape in shapes]
    optimizer = torch.optim.AdamW([{"params": matrices}, {"params": biases, "weight_decay": 0}], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=STEPS)
    for batch in batches:
        values = torch.tensor((inputs[batch].clip(lowest, highest) - mean) / spread, dtype=torch.float32)
        far = values[:128] + 0.7 * torch.randn(128, len(mean))
        values = torch.cat(
            [values + noise * torch.randn_like(values), far, far + signs * (torch.rand_like(far) < 0.08) / 2]
        )
        for layer, (matrix, bias) in enumerate(zip(matrices, biases, strict=True)):
            values = (values.relu() if layer else values) @ matrix + bias
        odds, lower, higher = values[..., 0].split([BATCH, 128, 128], 1)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            odds, torch.tensor(same[batch]).float().expand_as(odds)
        )
        optimizer.zero_grad()
        (loss + order * (lower - higher).relu().mean()).backward()
        optimizer.step()
        schedule.step()
    layers = {"lowest": lowest, "highest": highest}
    for layer, (matrix, bias) in enumerate(zip(matrices, biases, strict=True)):
        layers |= {f"{layer}.weight": matrix.detach().numpy(), f"{layer}.bias": bias.detach().numpy()}
    layers["0.weight"] = layers["0.weight"] / spread[:, None]
    layers["0.bias"] = layers["0.bias"] - mean[None] @ layers["0.weight"]
    layers["2.bias"] = layers["2.bias"] + LENIENCY
    return save({name: values.astype(np.float32) for name, values in layers.items()})


def main(data, model):
    parts = {name: feeds.stripped(feeds.read(data, name, "train"), name) for name in feeds.NAMES}
    outlets = sorted({row["source"].removeprefix("www.").split(".")[0] for row in feeds.read(data, "local", "train")})
    shapes, unrelated = list(feeds.shapes(parts, outlets)), [*map(Article, UNRELATED)]
    inputs = sorted({*map(_input, unrelated), *(_input(row.article) for _, _, rows in shapes for row in rows)})
    vectors = dict(zip(inputs, reading.embed(model, inputs), strict=True))
    origin, generator = origin_of(np.array([vectors[_input(text)] for text in unrelated])), np.random.default_rng(0)
    found = [
        (kind, share, some) for kind, share, rows in shapes if (some := examples(rows, vectors, origin, generator))
    ]
    totals = Counter()
    for kind, _, some in found:
        totals[kind] += some.weights.sum()
    weights = np.concatenate([some.weights * share / totals[kind] for kind, share, some in found])
    same = np.concatenate([some.same for *_, some in found])

    def own(evidence, likely, pairs, *_):
        return evidence.in_context(pairs, evidence.of_pairs(pairs))

    def in_company(evidence, likely, pairs, *_):
        return scorer.Company(evidence, likely, scorer.chances(evidence, likely), len(evidence)).inputs(pairs)

    for file, inputs_of, noise, order in zip(scorer.FILES, (own, in_company), (0.15, 0.07), (0.5, 0.2), strict=True):
        inputs = np.concatenate([inputs_of(*some).astype(np.float16) for *_, some in found])
        file.write_bytes(fit(inputs, same, weights, noise, order))
        print(f"Wrote {file}, from {len(same):,} pairs of {len(found):,} collections", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="holds feeds/ and stories/")
    main(parser.parse_args().data, semtasks.load("news", precision="fastest"))
