import random

import pytest
from story_texts import CRANE, CRANE_IN_ARABIC, CRANE_IN_CHINESE, ROWS

from semtasks import Collection
from semtasks.data.records import Article
from semtasks.stories.intake import copies

HEADLINE = "Court rules that the harbour fees are lawful after all"


def is_copy(one, other):
    one, other = (Article(side) if isinstance(side, str) else side for side in (one, other))
    found = copies.is_copy(one, other)
    assert copies.is_copy(other, one) == found
    assert not found or set(copies.fingerprints(one)) & set(copies.fingerprints(other))
    return found


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (CRANE, CRANE.upper()),
        (CRANE, CRANE.replace(". ", ".\n\n").replace("Korrin Works", "“Korrin Works”")),
        (CRANE, f"VALDMERE (Longwire) - {CRANE} Reporting by Tellin; editing by Oster."),
        (CRANE, CRANE[: CRANE.index(" Police")]),
        (CRANE, CRANE[: CRANE.index("ectors")] + "…"),
        (CRANE, CRANE.replace("Witnesses", "A florist nearby was evacuated. Witnesses")),
        (f"By Ann Lee\n{CRANE}", f"By Bo Lee\n{CRANE}"),
        (f"{CRANE} It first appeared in the Lamp.", f"{CRANE} It first appeared in the Slate."),
        (Article(CRANE, "Crane falls on a shop"), Article(CRANE, "Fourteen hurt in Valdmere")),
        (HEADLINE, f"Update: {HEADLINE}"),
        (CRANE_IN_CHINESE, f"{CRANE_IN_CHINESE}（记者 王明）"),
        (CRANE_IN_ARABIC, f"فالدمير - {CRANE_IN_ARABIC}"),
    ],
)
def test_a_copy_adds_or_drops_whole_sentences_or_credits(one, other):
    assert is_copy(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (CRANE, CRANE.replace("had passed", "had not passed")),
        (CRANE, CRANE.replace("Valdmere", "Brisco")),
        (CRANE, CRANE.replace("14", "1.4")),
        (CRANE.replace("14", "5"), CRANE.replace("14", "0.5")),
        (CRANE.replace("14", "5"), CRANE.replace("14", "-5")),
        (CRANE, CRANE.replace("Witnesses", "No witnesses")),
        (CRANE, CRANE.replace("will examine", "will not examine")),
        (f"{CRANE} Nobody died.", f"{CRANE} Somebody died."),
        (CRANE, CRANE.replace("Witnesses heard cables snap shortly before noon", "Two of them died")),
        (Article(CRANE, "Builder guilty of fraud"), Article(CRANE, "Builder not guilty of fraud")),
        (CRANE, "Fourteen people were hurt when a crane fell on a Valdmere supermarket, police said on Friday."),
        (HEADLINE, HEADLINE.replace("are", "are not")),
        (HEADLINE, HEADLINE.replace("harbour", "airport")),
        (HEADLINE, f"{HEADLINE} but in summer"),
        (f"{CRANE} The winner was Paris.", f"{CRANE} The winner was London."),
        (f"Paris wins. {CRANE}", f"London wins. {CRANE}"),
        (f"{CRANE} The verdict was guilty", f"{CRANE} The verdict was not guilty"),
        (f"{CRANE} The toll rose to 5", f"{CRANE} The toll rose to 500"),
        (f"{CRANE} Deaths: 5.", f"{CRANE} Deaths: 50."),
        (f"{CRANE_IN_CHINESE}获胜的是巴黎。", f"{CRANE_IN_CHINESE}获胜的是伦敦。"),
        (CRANE_IN_CHINESE, CRANE_IN_CHINESE.replace("通过", "没有通过")),
        (CRANE_IN_ARABIC, CRANE_IN_ARABIC.replace("فحصوا", "لم يفحصوا")),
    ],
)
def test_a_word_changed_inside_a_sentence_makes_a_report_of_its_own(one, other):
    assert not is_copy(one, other)


def test_copies_are_found_among_many_in_any_order_and_over_several_additions(small):
    texts = [row["text"] for row in ROWS if row["lang"] == "en"]
    reprints = [
        {"id": f"{at} {n}", "text": f"{text}\n© Outlet {n}"} for at, text in enumerate(texts) for n in range(12)
    ]
    random.Random(0).shuffle(reprints)
    collection = Collection(model=small)
    for start in range(0, len(reprints), 25):
        collection.add(reprints[start : start + 25])
    found = collection.articles()
    assert (found.copy_of == "").sum() == len(texts)
    assert all(copy.split()[0] == own.split()[0] for own, copy in zip(found.id, found.copy_of, strict=True) if copy)


def test_a_headline_that_returns_after_weeks_is_no_copy(small):
    collection = Collection(model=small)
    collection.add([{"id": day, "title": HEADLINE, "date": f"2026-01-{day}"} for day in ("01", "02", "30")])
    assert collection.articles().copy_of.tolist() == ["", "01", ""]
