"""`--match`, and the other filters of stories."""

import datetime
import json
import random

import pytest
from story_texts import CRANE, ROWS

from semtasks import Collection, InputError

TEXTS = {
    "phone": "Samsung’s new phone folds twice, and L'Iran buys it",
    "war": "The war in the north goes on",
    "award": "An award for Srirangam's software",
    "cafe": "Café Müller reopens on Straße 9 in ŁÓDŹ",
    "zh": "三星发布折叠手机，北京今天下雪",
    "zh2": "会议在河北。京剧演员出席",
    "ja": "東京でガス爆発",
    "ko": "삼성전자가 새 휴대폰을 공개했다",
    "th": "น้ำท่วมภาคใต้",
    "ar": "الرئيس يزور مِصْر وإيران",
    "riyadh": "٢٥ رحلة للرياض",
    "he": "גשם כבד בירושלים",
    "hi": "दिल्ली में बारिश",
    "ru": "Ёлка в МОСКВЕ",
    "joined": "新款iPhone16发布",
}


@pytest.fixture(scope="module")
def texts(small):
    collection = Collection(model=small)
    collection.add([{"id": name, "text": text} for name, text in TEXTS.items()])
    return collection


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("samsung", "phone"),
        ("Samsung's", "phone"),
        ("war", "war"),
        ("Iran", "phone"),
        ("fold", ""),
        ("fold*", "phone"),
        ('"new phone"', "phone"),
        ("“phone new”", ""),
        ('"new pho"*', "phone"),
        ("phone new", "phone"),
        ("war OR award", "award war"),
        ("war AND award", ""),
        ("war or award", ""),
        ("(war OR award) NOT software", "war"),
        ("award OR war NOT north", "award"),
        ("NOT north war", ""),
        ("war NOT (south OR west)", "war"),
        ("cafe muller strasse lodz", "cafe"),
        ("Cafe\u0301", "cafe"),
        ("三星", "zh"),
        ("北京", "zh"),
        ("雪", "zh"),
        ("「三星」", "zh"),
        ("（三星 OR ｶﾞｽ）", "ja zh"),
        ("ایران", "ar"),
        ("الرياض 25", "riyadh"),
        ("ガス", "ja"),
        ("カス", ""),
        ("삼성", "ko"),
        ("น้ำท่วม", "th"),
        ("مصر", "ar"),
        ("ايران", "ar"),
        ("رئيس", "ar"),
        ("ירושלים", "he"),
        ("दिल्ली", "hi"),
        ("दल", ""),
        ("елка москве", "ru"),
        ("iphone16", "joined"),
        ("title:war", ""),
        ("NEAR(war north)", ""),
    ],
)
def test_a_query_finds_whole_words_in_any_case_accents_and_script(texts, query, found):
    assert sorted(texts.search(match=query).id) == found.split()


def test_a_query_may_only_mute(texts):
    assert set(texts.search(match="NOT war NOT 三星").id) == set(TEXTS) - {"war", "zh"}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (" ", "ends where a word is wanted"),
        ("war AND", "ends where a word is wanted"),
        ("OR war", "has OR where a word is wanted"),
        ("(war", "bracket that is not closed"),
        ("war)", "bracket that was not opened"),
        ('"war', "quotation that is not closed"),
        ("*war", "does not end a word"),
        ("war -north", "write NOT"),
        ("war &", "no letter or digit"),
        ("(" * 99 + "war" + ")" * 99, "more than 8 deep"),
    ],
)
def test_a_malformed_query_is_refused_with_its_cause(texts, query, cause):
    with pytest.raises(InputError, match=cause):
        texts.search(match=query)


def test_any_query_is_refused_or_means_what_python_makes_of_it(texts):
    rng, answered = random.Random(0), 0
    having = {word: set(texts.search(match=word).id) for word in ("war", "the", "an", "三星", "مصر")}

    def expression(depth):
        if not depth or rng.random() < 0.3:
            return (word := rng.choice([*having])), having[word]
        (left, ones), (right, others) = expression(depth - 1), expression(depth - 1)
        meanings = {"AND": ones & others, "OR": ones | others, "NOT": ones - others}
        operator = rng.choice([*meanings, "OR NOT"])
        return f"({left} {operator} {right})", meanings.get(operator, ones | (set(TEXTS) - others))

    for query, right in (expression(4) for _ in range(60)):
        assert set(texts.search(match=query).id) == right, query
    parts = ["war", "(", ")", "AND", "OR", "NOT", '"', "*", "^", ":", "'", "\\", "{", "\0", "§", "北", "\udcff", " "]
    for _ in range(400):
        try:
            answered += len(texts.search(match="".join(rng.choices(parts, k=rng.randint(1, 6))))) >= 0
        except InputError as error:
            assert "A query looks like" in str(error)
    assert answered > 40


def test_every_copy_is_found_by_what_it_shows_now_and_no_model_is_loaded(small, tmp_path, cli, embedded):
    collection = Collection(tmp_path / "index", model=small)
    collection.add(
        [{"id": n, "text": CRANE, "title": "A crane has fallen", "date": f"2026-01-{n + 10}"} for n in range(14)]
    )
    collection.add(
        [{"id": 0, "text": CRANE.replace("Tanner", "Cooper"), "title": "A crane has fallen", "date": "2026-01-10"}]
    )
    collection.remove(1)
    embedded.clear()
    lines = cli("search", collection.path, "--match", "tanner").out.splitlines()
    assert [line.split(",")[2] for line in lines] == ["id", *map(str, range(13, 1, -1))]
    assert collection.search(match="cooper").id.tolist() == ["0"] and len(collection.search(match="crane", top=3)) == 3
    assert not embedded


@pytest.fixture
def stories(small, tmp_path):
    now = datetime.datetime.now(datetime.UTC)
    collection = Collection(tmp_path / "index", model=small)
    collection.regroup(threshold=1)
    collection.add(
        [
            ROWS[0] | {"source": "Lamp", "date": (now - datetime.timedelta(hours=30)).isoformat(timespec="seconds")},
            ROWS[2] | {"url": "https://news.slate.example/1", "date": "2020-01-01"},
            {"id": "crane", "text": CRANE, "source": "Lamp", "date": now.isoformat(timespec="seconds")},
        ]
    )
    collection.correct(together=("a01", "a03"))
    return collection


@pytest.mark.parametrize(
    ("flags", "found"),
    [
        (["--match", "Douro"], ["a03 a01"]),
        (["--match", "NOT crane"], ["a03 a01"]),
        (["--match", "NOT Douro"], ["crane"]),
        (["--match", "NOT Douro OR nobody"], ["a03 a01", "crane"]),
        (["--source", "lamp"], ["a03 a01", "crane"]),
        (["--source", "slate.example", "--source", "Nobody"], ["a03 a01"]),
        (["--lang", "Chinese"], ["a03 a01"]),
        (["--lang", "zh", "--match", "crane"], []),
        (["--min-sources", 2], ["a03 a01"]),
        (["--top", 1], ["a03 a01"]),
        (["--since", "24h"], ["crane"]),
        (["--since", "2d"], ["a03 a01", "crane"]),
        (["--since", "yesterday", "--match", "crane"], ["crane"]),
    ],
)
def test_a_story_passes_by_one_article_and_brings_all(stories, cli, flags, found):
    listed = json.loads(cli("stories", stories.path, "--json", *flags).out)
    assert [" ".join(article["id"] for article in story["articles"]) for story in listed] == found


def test_one_story_shows_its_articles_and_the_nearest_others(stories, cli):
    flood, crane = stories.stories().story
    shown = cli("stories", stories.path, "--story", flood).out
    assert "\na01,Douro bursts" in shown and shown.split("Nearest stories:\n")[1].splitlines()[1].startswith(
        f"{crane},"
    )
    (story,) = json.loads(cli("stories", stories.path, "--story", flood, "--json", "--headline-lang", "zh").out)
    assert [other["story"] for other in story["nearest"]] == [crane] and story["headline"] == ROWS[2]["title"]
    assert list(story["articles"][0]) == ["id", "title", "url", "source", "date", "lang", "new"]
