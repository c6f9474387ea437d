"""What must hold after any sequence of additions, edits, removals, corrections and regroupings."""

import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from story_texts import ROWS, story_of

from semtasks import Collection, InputError
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.store.originals import Originals
from semtasks.stories.store.roles import Role


def entry(rng):
    """Few ids and links for many texts, so that edits, copies, reused links and late dates all happen."""
    row = rng.choice(ROWS[:14])
    text = rng.choice(
        [row["text"]] * 3
        + [
            row["text"][:60].strip(),
            f"{row['text']} More {rng.randrange(3)}.",
            row["text"].replace(" ", " not ", 1),
            "",
        ]
    )
    return {
        "id": rng.choice([row["id"], row["id"], f"copy of {row['id']}", str(rng.randrange(3))]),
        "title": rng.choice([row["title"], row["title"], ""]),
        "text": text,
        "date": rng.choice(["", row["date"], f"2025-04-0{rng.randint(1, 4)}T08:00:00+02:00"]),
        "url": rng.choice(["", "", f"https://a.example/{row['id']}?utm_id={rng.random()}", "https://b.example/news"]),
    }


def held(collection):
    versions = (collection.versions(name) for name in collection.articles().id)
    return Counter(frozenset(zip(table.title, table.text, strict=True)) for table in versions)


def check_the_derived(collection):
    with (index := collection._keeper.index).reading():
        listed = {article.position: article for article in index.listing.all()}
        assert list(listed) == index.record.positions()
        originals = [position for position, article in listed.items() if article.role is Role.ORIGINAL]
        afresh = Statistics.empty(index.settings.references["unrelated"])
        if originals:
            afresh.count(Originals(index.database).profiles(np.array(originals)))
        assert Statistics.from_bytes(index.settings.statistics) == afresh
        assert index.database.column("SELECT position FROM sketches ORDER BY 1") == originals
        assert index.database.column("SELECT DISTINCT position FROM fingerprints ORDER BY 1") == originals
        assert index.database.column("SELECT rowid FROM full_text WHERE full_text MATCH '\"§\"'") == list(listed)
        index.database.run("INSERT INTO full_text (full_text) VALUES ('integrity-check')")
        sizes = Counter(article.story for article in listed.values())
        for article in listed.values():
            original = listed[article.original]
            assert original.story == article.story == index.story_ids.current(article.story)
            assert sizes[article.story] == 1 if article.role is Role.JUNK else original.role is Role.ORIGINAL


def check_the_corrections(collection, made):
    articles = collection.articles().set_index("id")
    for (names, _), kind in made.items():
        first, second = articles.loc[names[0]], articles.loc[names[-1]]
        holds = {
            "together": first.story == second.story,
            "apart": first.story != second.story,
            "alone": first.story_size == 1,
            "junk": first.junk,
            "not_junk": not first.junk,
        }
        assert holds[kind], (names, kind)


@pytest.mark.parametrize("seed", range(6))
def test_nothing_is_lost_corrections_hold_and_the_counts_are_those_built_afresh(small, seed):
    rng, collection = random.Random(seed), Collection(model=small)
    collection.regroup(threshold=rng.choice([1.5, 2.5, 3.9]))
    wanted, made, outcomes = Counter(), {}, defaultdict(int)
    for step in range(10):
        for rows in ([entry(rng)], [entry(rng) for _ in range(6)]):
            collection.add(rows, restore=True)
            wanted.update({(row["title"], row["text"]) for row in rows} - set(wanted))
        for _ in range(3):
            kind = rng.choice(["together", "together", "apart", "apart", "alone", "junk", "not_junk"])
            names = tuple(sorted(rng.sample(sorted(story_of(collection)), 2 if kind in ("together", "apart") else 1)))
            before = story_of(collection)
            try:
                moves = collection.correct(**{kind: names})
            except InputError as error:
                assert "contradicts" in str(error)
                outcomes["refused"] += 1
                continue
            made[names, "junk" in kind] = kind
            outcomes["made"] += 1
            assert before | {move.id: move.story for move in moves} == story_of(collection)
        if step % 3 == 2:
            gone = rng.choice(sorted(story_of(collection)))
            versions = collection.versions(gone)
            others = held(collection) - Counter([frozenset(zip(versions.title, versions.text, strict=True))])
            collection.remove(gone)
            assert held(collection) == others
            wanted = Counter(version for article in others for version in article)
            made = {key: kind for key, kind in made.items() if gone not in key[0]}
        if step % 4 == 3:
            collection.regroup()
        assert {version for article in held(collection) for version in article} == set(wanted)
        check_the_derived(collection)
        check_the_corrections(collection, made)
    assert outcomes["made"] >= 20


@pytest.mark.parametrize("seed", range(4))
def test_the_order_and_the_batches_do_not_change_the_articles_and_versions(small, seed):
    rng = random.Random(seed)
    rows = [row for row in (entry(rng) for _ in range(50)) if row["title"] or row["text"]]
    at_once, in_turn = Collection(model=small), Collection(model=small)
    at_once.add(rows)
    rng.shuffle(rows)
    for start in range(0, len(rows), 7):
        in_turn.add(rows[start : start + 7])
    assert held(at_once) == held(in_turn) and len(at_once) < len(rows)
    before = in_turn.articles()
    assert in_turn.add(rows).unchanged == len(rows) and in_turn.articles().equals(before)
