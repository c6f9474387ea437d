"""The real clients, against a loopback server that misbehaves as the services do."""

import html
import itertools
import json
import re
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from helpers import PAIRS, QUESTIONS, SHARED, needs_real_data, question, read, rows_of, save, serve

import semtasks
from semtasks import InputError, SemtasksError
from semtasks.augment.cache import TranslationCache
from semtasks.augment.faults import fault
from semtasks.augment.translator import Failure, _join
from semtasks.data.records import article_hash

both = pytest.mark.parametrize("backend", ["google", "libre"])


class Server:
    """Translates by putting the target language in front. `mischief(text, count)` may answer otherwise."""

    def __init__(self, mischief=lambda text, count: None):
        self.mischief, self.asked, self.raw = mischief, [], []
        self.lock = threading.Lock()

    def __call__(self, path, body):
        query = {name: values[0] for name, values in parse_qs(urlsplit(path).query).items()}
        request = json.loads(body) if body else {"q": query["q"], "source": query["sl"], "target": query["tl"]}
        with self.lock:
            self.asked.append((request["source"], request["target"], request["q"]))
            self.raw.append((path, body))
            count = len(self.asked)
        text = self.mischief(request["q"], count)
        if isinstance(text, tuple):
            return text
        text = f"{request['target']}:{request['q']}" if text is None else text
        page = f'<div class="result-container">{html.escape(text)}</div>'
        return 200, (json.dumps({"translatedText": text}) if body else page).encode()


@pytest.fixture
def augment(tmp_path, monkeypatch):
    monkeypatch.setattr("semtasks.augment.services.FIRST_BACKOFF_S", 0.01)

    def run(url, backend, rows, **options):
        data = save(tmp_path / "in.jsonl", rows)
        options = {"rate": 1000, "timeout": 60} | options
        return semtasks.augment_backtranslate(data, out=tmp_path / "out.jsonl", backend=backend, url=url, **options)

    return run


@pytest.fixture
def waits(monkeypatch):
    """The client's clock stands at 0, and it notes how long it would wait before each request, without waiting."""
    noted = []

    class Stopped(threading.Event):
        def wait(self, timeout=None):
            noted.append(timeout)
            return self.is_set()

    monkeypatch.setattr("semtasks.augment.services.time", SimpleNamespace(monotonic=lambda: 0.0))
    monkeypatch.setattr("semtasks.augment.services.threading", SimpleNamespace(Lock=threading.Lock, Event=Stopped))
    return noted


@both
def test_only_new_rows_are_written_and_nothing_is_asked_twice(augment, backend):
    rows, server = rows_of(QUESTIONS)[:3], Server()
    with serve(server) as url:
        for _ in range(2):
            done = augment(url, backend, rows, via=["fr", "de"])
    assert len(server.asked) == len(set(server.asked)) == 12
    assert rows_of(done.path) == [
        row
        | {"id": f"{row['id']}-{via}", "article": f"en:{via}:{row['article']}", "via": via}
        | {"source_hash": article_hash(row["article"])}
        for via in ("fr", "de")
        for row in rows
    ]


def test_no_service_is_asked_unless_it_is_named(cli, tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr("requests.Session.send", lambda _, request, **__: sent.append(request.url) or 1 / 0)
    monkeypatch.setattr("semtasks.augment.local_models.DEFAULT_MODEL", f"{tmp_path}/{{source}}-{{target}}")
    with pytest.raises(InputError, match="no model translates en to fr"):
        semtasks.augment_backtranslate(QUESTIONS, out=tmp_path / "o.jsonl")
    assert "no model translates" in cli("augment-backtranslate", QUESTIONS, "--out", tmp_path / "o.jsonl").err
    assert not sent


def test_a_language_that_google_lacks_is_refused_before_any_text_is_sent(augment):
    server = Server()
    with serve(server) as url, pytest.raises(InputError, match="does not know the language 'elvish'"):
        augment(url, "google", [question()], via=["fr", "elvish"])
    assert not server.asked


def test_each_article_of_a_pair_goes_out_of_its_own_language(augment):
    row, server = rows_of(PAIRS)[0] | {"lang1": "zh", "lang2": "fr"}, Server()
    with serve(server) as url:
        (pair,) = read(augment(url, "google", [row]).path)
        with pytest.raises(InputError, match="`source`"):
            augment(url, "google", [row | {"lang1": ""}])
    assert pair.texts == (f"zh-CN:fr:{row['text1']}", f"fr:en:{row['text2']}")
    assert (pair.first.title, pair.label) == (f"zh-CN:fr:{row['title1']}", 1)
    assert pair.sources == (article_hash(row["text1"]), article_hash(row["text2"]))


@pytest.mark.parametrize("sentence", ["This is one sentence of many, number {}. ", "这是第{}个很长的中文句子。"])
def test_long_text_is_cut_at_sentence_ends_within_googles_limits(augment, sentence):
    article, server = "".join(map(sentence.format, range(400))), Server()
    with serve(server) as url:
        (found,) = read(augment(url, "google", [question(article=article)]).path)
    assert all(len(path) < 13_000 for path, _ in server.raw)
    assert all(len(text) < 5000 and text[-1] in ".。" for _, _, text in server.asked)
    assert "".join(found.article.replace("en:", "").replace("fr:", "").split()) == "".join(article.split())


@both
def test_a_request_that_is_never_answered_is_made_again(augment, waits, backend):
    asked_again = threading.Event()

    def mischief(text, count):
        if count == 1:
            asked_again.wait(60)  # only so that a client without a timeout fails the test, and does not hang it
        asked_again.set()

    server = Server(mischief)
    with serve(server) as url:
        assert augment(url, backend, [question()], timeout=0.5, retries=100).written == 1
    assert server.asked[0] == server.asked[1]


@both
def test_refusals_are_retried_no_sooner_than_the_service_asks(augment, waits, backend):
    refusals = {1: (500, b""), 2: (200, b"<p>a captcha</p>"), 3: (429, b"", {"Retry-After": "7"})}
    server = Server(lambda _, count: refusals.get(count))
    with serve(server) as url:
        assert augment(url, backend, [question()]).written == 1
    assert [text for _, _, text in server.asked] == ["It rained."] * 4 + ["fr:It rained."]
    assert 0 == waits[0] < waits[1] < waits[2] < waits[3] == 7


@both
def test_bad_translations_are_reported_and_never_cached(augment, backend, capsys):
    rows = rows_of(QUESTIONS)[:4]
    bad = dict(zip((row["article"] for row in rows), ("", rows[1]["article"], rows[2]["article"][:100]), strict=False))
    server = Server(lambda text, _: bad.get(text))
    with serve(server) as url:
        done = augment(url, backend, rows)
        assert (done.written, done.skipped) == (1, {"empty": 1, "unchanged": 1, "cut short": 1})
        assert "1 row(s) left out (cut short): rows 3" in capsys.readouterr().err
        bad.clear()
        assert augment(url, backend, rows).written == 4
    assert len(server.asked) == 5 + 6


def test_chinese_is_not_cut_short_for_being_compact():
    assert fault("The marathon was held in Shanghai on Sunday morning.", "马拉松周日上午在上海举行。") is None


@both
@pytest.mark.parametrize("refusal", [(429, b""), (403, b"bad key s3cret")])
def test_a_refusing_service_stops_the_job_soon_and_the_work_is_kept(
    augment, tmp_path, monkeypatch, capsys, backend, refusal
):
    monkeypatch.setenv("LIBRETRANSLATE_API_KEY", "s3cret")
    server = Server(lambda _, count: refusal if count > 5 else None)
    with serve(server) as url:
        with pytest.raises(SemtasksError, match='`backend="local"`') as stopped:
            augment(url, backend, rows_of(QUESTIONS))
        asked = len(server.asked)
        assert asked < 20 and not (tmp_path / "out.jsonl").exists()
        server.mischief = lambda *_: None
        assert augment(url, backend, rows_of(QUESTIONS)).written == 32
    assert len(server.asked) - asked == 64 - 5
    assert "s3cret" not in f"{stopped.value} {capsys.readouterr()} {[path for path, _ in server.raw]}"
    assert (b"s3cret" in server.raw[0][1]) == (backend == "libre")


def test_the_rate_limit_holds_with_several_workers(augment, waits):
    all_six = threading.Barrier(6, timeout=60)

    def mischief(text, count):
        all_six.wait()  # no request is answered unless six are open at once

    with serve(Server(mischief)) as url:
        assert augment(url, "libre", rows_of(QUESTIONS)[:6], rate=20, workers=6).written == 6
    assert sorted(waits) == pytest.approx([request / 20 for request in range(12)])


def test_a_killed_job_asks_again_only_for_what_was_unanswered(tmp_path):
    reached, killed = threading.Event(), threading.Event()

    def mischief(text, count):
        if count == 20:
            reached.set()
            killed.wait()

    server = Server(mischief)
    with serve(server) as url:
        command = [
            sys.executable,
            "-m",
            "semtasks",
            "augment-backtranslate",
            QUESTIONS,
            "--out",
            tmp_path / "o.jsonl",
        ]
        command += ["--backend", "libre", "--url", url, "--workers", "1", "--rate", "1000"]
        process = subprocess.Popen(command)
        assert reached.wait(60)
        process.kill()
        process.wait()
        killed.set()
        subprocess.run(command, check=True)
    assert [request for request, count in Counter(server.asked).items() if count > 1] == [server.asked[19]]
    assert len(rows_of(tmp_path / "o.jsonl")) == 32


def test_a_cache_from_a_later_release_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "translations.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="upgrade"):
        TranslationCache(tmp_path)


FOUR = (
    "A late frost took half of the apricots in the valley. Growers lit fires between the rows all night. "
    "The market expects prices to double by July. A fund for small farms opens next week."
)


@both
@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("drops sentences", lambda text: "fr:" + text[: text.rindex(". ") + 1]),
        ("drops sentences", lambda text: "fr:" + re.sub("Growers.*night. ", "", text)),
        ("loops", lambda text: f"{text[:-1]}{' and so on' * 60}."),
        ("loops", lambda text: f"{text} {text[text.rindex('. ') + 2 :] * 3}"),
    ],
)
def test_a_translation_that_loops_or_drops_sentences_is_left_out(augment, tmp_path, backend, capsys, reason, spoil):
    server = Server(lambda text, _: spoil(text) if text == FOUR else None)
    with serve(server) as url:
        done = augment(url, backend, [question(), question(article=FOUR)], cache=tmp_path)
    assert (done.written, done.skipped) == (1, {reason: 1})
    assert f"left out ({reason}): rows 2" in capsys.readouterr().err
    with closing(sqlite3.connect(tmp_path / "translations.sqlite")) as database:
        assert {text for (text,) in database.execute("SELECT text FROM translations")} == {
            "fr:It rained.",
            "en:fr:It rained.",
        }


def test_a_bad_translation_in_the_cache_is_asked_for_again(augment, tmp_path, capsys):
    with serve(Server()) as url:
        with closing(TranslationCache(tmp_path)) as cache:
            cache.put(f"libre {urlsplit(url).netloc}", "en", "fr", FOUR, "le gel, " * 60)
        (found,) = read(augment(url, "libre", [question(article=FOUR)], cache=tmp_path).path)
    assert found.article == f"en:fr:{FOUR}"
    assert "the cache held bad translations (loops: 1)" in capsys.readouterr().err


def test_merged_and_split_sentences_and_the_originals_own_repeats_are_no_fault():
    assert fault(FOUR, FOUR.replace(". Growers", ", and growers").replace(". A fund", ", but a fund")) is None
    assert fault(FOUR, FOUR.replace(" between the", ". They did so between the")) is None
    assert fault(FOUR, FOUR[:-1]) is None
    assert fault(FOUR, FOUR[:-16]) == "cut short"
    assert fault("The crowd sang: " + "here we go, " * 12, "La foule a chanté : " + "on y va, allez, " * 12) is None


@pytest.mark.parametrize(
    ("original", "translation"),
    [
        (
            "Las ventas de fruta en los EE.UU. cayeron mucho durante el último año. Los precios subirán en verano.",
            "Sales of fruit in the USA fell a lot during the last year. The prices will rise in the summer.",
        ),
        ("Los bancos europeos apuestan contra los EE.UU.$", "The European banks bet against the USA$"),
        ("Medios de comunicación sociales y política", "Social media, politics"),
        (
            "Recibe nuestras noticias en vuestra bandeja de entrada! Signo arriba aquí",
            "Receive our news each day in your inbox! Sign up here",
        ),
    ],
)
def test_abbreviations_and_captions_are_no_fault(original, translation):
    assert fault(original, translation) is None


def test_a_link_on_a_line_of_its_own_does_not_lose_the_article():
    link = "example.org/farming/2024/late-frost-takes-half-of-the-apricots"
    known = {FOUR: "Le gel.", link: Failure("unchanged")}
    assert _join([f"{FOUR}\n", link], known) == f"Le gel.\n{link}"


@needs_real_data
def test_few_real_translations_are_taken_for_bad_ones():
    stories = {}
    for row in rows_of(SHARED / "stories/ntrex.jsonl"):
        stories.setdefault(row["story"], {})[row["lang"]] = row["text"]
    trips = [(texts["en"], text) for texts in stories.values() for name, text in texts.items() if name != "en"]
    lost = [trip for trip in trips if any(fault(*way) for way in itertools.permutations(trip))]
    assert len(trips) == 558
    assert len(lost) <= 0.02 * len(trips)


@both
@pytest.mark.parametrize(("status", "limit"), [(400, 500), (413, 120)])
def test_a_services_length_limit_is_met_by_smaller_chunks(augment, backend, status, limit):
    articles = [" ".join(f"Tram {n} of depot {row} was washed and sent out again." for n in range(20)) for row in "AB"]
    server = Server(lambda text, _: (status, b"") if len(text) > limit else None)
    with serve(server) as url:
        done = augment(url, backend, [question(article=article) for article in articles])
        asked = len(server.asked)
        augment(url, backend, [question(article=article) for article in articles])
    assert [re.sub("en:|fr:", "", found.article) for found in read(done.path)] == articles
    assert len(server.asked) == asked


def test_a_refused_language_is_not_taken_for_a_length_limit(augment):
    server = Server(lambda *_: (400, b""))
    with serve(server) as url, pytest.raises(SemtasksError, match=r"HTTP 400: 1.*check the languages"):
        augment(url, "libre", [question(article=FOUR * 5)])
    assert len(server.asked) == 2


@pytest.mark.parametrize(
    ("backend", "language", "via", "route"),
    [
        ("google", "german", "deu", ("de", "en")),
        ("google", "pt-br", "zh-TW", ("pt", "zh-TW")),
        ("google", "heb", "Chinese", ("iw", "zh-CN")),
        ("libre", "pol", "por", ("pl", "pt")),
    ],
)
def test_languages_reach_a_service_in_its_own_codes(augment, backend, language, via, route):
    server = Server()
    with serve(server) as url:
        augment(url, backend, [{"text1": "One.", "text2": "Two.", "lang": language}], via=via)
    assert server.asked[0][:2] == route


def test_a_record_of_several_questions_gives_a_row_for_each(augment):
    record = {"id": "p", "article": FOUR, "questions": ["Who?", "When?"], "options": [["a", "b"]] * 2}
    with serve(Server()) as url:
        found = read(augment(url, "libre", [record | {"answers": ["B", "A"]}]).path)
        with pytest.raises(InputError, match=r'no row has an article.*"article": NAME'):
            augment(url, "libre", [{"question": "Who?", "options": ["a", "b"]}])
    assert [(q.id, q.article, q.question, q.label) for q in found] == [
        ("p#1-fr", f"en:fr:{FOUR}", "Who?", 1),
        ("p#2-fr", f"en:fr:{FOUR}", "When?", 0),
    ]


@pytest.mark.pretrained
def test_a_local_model_in_batches_translates_as_it_does_alone():
    import transformers

    from semtasks.augment.local_models import Local

    name, texts, replies = "google/flan-t5-small", ["The house is small.", "I like the city very much."], {}
    Local(name, "cpu", 2).translate(texts, "en", "fr", replies.__setitem__)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    for text in texts:
        ids = model.generate(
            **tokenizer(f"translate English to French: {text}", return_tensors="pt"), max_new_tokens=40
        )
        assert replies[text] == tokenizer.decode(ids[0], skip_special_tokens=True)
    assert "petite" in replies[texts[0]]
