"""Words, furniture and copies, none of which needs a model."""

import math
import random

import numpy as np
import pytest
from helpers import ARTICLES, rows_of

from semtasks.data.records import Article, Entry
from semtasks.stories import copies, furniture, words
from semtasks.stories.evidence import KINDS, Evidence
from semtasks.stories.profiles import Census, Profiles, origin_of, unit

HEADLINES = [
    "Storm tears the roof off a primary school in Aberfeld",
    "Pension funds sell their shares in a copper mine",
    "Violinist returns a borrowed instrument after forty years",
    "Beavers are back on the river Ome, say rangers",
    "Tram drivers reject the latest offer on pay",
]
REPORT = (
    "A crane collapsed onto a supermarket in Valdmere on Friday, injuring 14 shoppers. Witnesses heard cables snap "
    "shortly before noon. The builder, Korrin Works, said that inspectors had passed the machine in March. "
    "Police closed Tanner Street, and engineers will examine the wreck over the weekend."
)


def profiles_of(texts, vectors=None, languages=None, days=None):
    terms = [words.terms("", text, "en") for text in texts]
    vectors = np.eye(len(texts), dtype=np.float32) if vectors is None else vectors
    return Profiles.of(vectors, terms, languages or ["en"] * len(texts), days or [None] * len(texts))


def test_a_word_is_the_same_in_any_case_ending_or_alphabet():
    for same in (["Zürich", "ZURICH"], ["Argentina", "argentinien", "Аргентина"], ["1,200", "1.200", "١٢٠٠"]):
        assert len({words.id_of(word) for word in same}) == 1, same
    assert words.id_of("12") != words.id_of("21") and words.split("北京大学 3.5") == ["北京", "京大", "大学", "3.5"]
    assert list(words.rarities(words.ids("the London Valdmere"), "en") >= words.NAME) == [False, False, True]


def stripped(articles):
    found = furniture.find(articles)
    return [furniture.strip(article, found) for article in articles]


def test_menus_footers_and_outlets_names_are_furniture():
    bodies = [f"{headline}, and there will be more about this later." for headline in HEADLINES]
    dressed = [f"Home | Sport | Weather\n{body} Cookies help us to deliver our services." for body in bodies]
    assert [article.text for article in stripped([*map(Article, dressed)])] == bodies
    titled = [Article(text, f"{title} - The Daily Lamp") for title, text in zip(HEADLINES, dressed, strict=True)]
    assert stripped(titled) == [*map(Article, bodies, HEADLINES)]
    named = [Article(f"{headline} | Outlet {number}") for headline in HEADLINES for number in range(8)]
    assert {article.text for article in stripped(named)} == set(HEADLINES)


def test_a_reprinted_text_is_no_furniture_whatever_its_titles_and_credits():
    titles = ["Crane falls on Valdmere shop", "Shoppers hurt as cables snap", "Inspectors had passed the machine"]
    credits = ["By Lamp staff", "Courtesy of the Wire", "Additional reporting from Tellin"]
    fanciful = [titles[0], "Terror among the trolleys", "Our builders are failing us", "A narrow escape at lunchtime"]
    for articles in (
        [Article(REPORT, title) for title in fanciful],
        [Article(f"{REPORT}\n{footer}, as you can see in it.") for footer in HEADLINES],
        [Article(REPORT, title) for title in titles],
        [Article(f"{credit}\n{REPORT}") for credit in credits],
    ):
        assert not furniture.find(articles)


@pytest.mark.parametrize(
    ("other", "is_copy"),
    [
        (REPORT.upper(), True),
        (f"VALDMERE (Longwire) - {REPORT} Reporting by Tellin; editing by Oster.", True),
        (REPORT[: REPORT.index(" Police")], True),
        (REPORT.replace("Witnesses", "A florist nearby was evacuated. Witnesses"), True),
        (REPORT.replace("Valdmere", "Brisco").replace("14", "9").replace("Korrin", "Haldane"), False),
        ("Fourteen people were hurt when a crane fell on a Valdmere supermarket, police said on Friday.", False),
    ],
)
def test_a_reprint_adds_or_drops_words_and_a_template_swaps_facts(other, is_copy):
    assert len(set(copies.originals(profiles_of([REPORT, other]), 2))) == 2 - is_copy


def test_the_first_word_is_a_fact_where_few_others_follow():
    text = (
        "{} reported a rise in its profit for the last three months, as it sold more at home and abroad, and said that "
        "it would pay more to those who own its shares."
    )
    assert copies.originals(profiles_of([text.format("Korrin"), text.format("Haldane")]), 2).tolist() == [0, 1]


def test_an_outlets_own_name_is_cut_from_a_single_article():
    entry = Entry("", Article("Ferry aground  The Lamp", "Ferry aground - the lamp", "en"), source="The Lamp")
    assert furniture.without_outlet(entry) == Article("Ferry aground", "Ferry aground", "en")


def test_a_headline_is_a_copy_only_of_one_that_holds_it_whole():
    first = "Court rules that the harbour fees are lawful after all"
    texts = [first, f"Update: {first}", first.replace("are", "are not"), first.replace("harbour", "airport")]
    assert copies.originals(profiles_of(texts), 4).tolist() == [1, 1, 2, 3]


def test_copies_are_found_among_many_in_any_order():
    texts = [row["text"] for row in rows_of(ARTICLES) if row["lang"] == "en"]
    reprints = [(at, f"{text} From outlet {number}.") for at, text in enumerate(texts) for number in range(30)]
    random.Random(0).shuffle(reprints)
    found = copies.originals(profiles_of([text for _, text in reprints]), len(reprints))
    assert len(set(found)) == len(set(zip(found, (at for at, _ in reprints), strict=True))) == len(texts)


def test_the_evidence_is_what_its_formulas_give():
    texts = ["Valdmere Korrin Korrin 14", "Valdmere Korrin Brisco", "Valdmere Haldane", "Valdmere Oster"]
    vectors = unit(np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32))
    profiles = profiles_of(texts, vectors, ["en", "de", "en", "en"], [3, 10, None, None])
    census = Census(np.full(6, 0.1, np.float32))
    census.count(profiles)
    found = Evidence(profiles, census).of_pairs(np.array([[0, 0], [1, 2]])).astype(float)

    centres = [(vectors[own].sum(0) + 40 * census.origin) / (len(own) + 40) for own in ([0, 2, 3], [1])]
    assert found[0, 0] == pytest.approx(unit(vectors[0] - centres[0]) @ unit(vectors[1] - centres[1]), abs=2e-3)
    assert found[0, -7] == pytest.approx(np.prod(unit(vectors[:2] - census.origin), 0).sum(), abs=2e-3)
    assert found[:, 1] == pytest.approx([math.log(8), -1], abs=2e-3)
    everywhere, rare = (-math.log((others + 100 * 2e-4) / 104 + 1e-4) for others in (2, 0))
    names = (everywhere**2 + rare**2) / math.sqrt((everywhere**2 + rare**2) * (everywhere**2 + 2 * rare**2))
    assert found[0, 2 + KINDS.index("names")] == pytest.approx(names, abs=5e-3)


def test_the_origin_is_what_unrelated_vectors_share():
    noise = unit(np.random.default_rng(0).normal(size=(16, 400)))
    assert np.linalg.norm(origin_of(noise)) < 0.03
    assert origin_of(unit(noise + 3 * np.eye(400)[0]))[0] == pytest.approx(3 / math.sqrt(10), abs=0.07)
