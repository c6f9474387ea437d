"""Which language each article goes through, with tiny Marian models in the directions that opus-mt has."""

import pytest
from helpers import SHARED, needs_real_data, rows_of, save
from tiny_translators import marian

import semtasks
from semtasks import InputError, SemtasksError
from semtasks.augment.local_models import Local

# Among the ten languages of Task 8, by the list in UKPLab/EasyNMT.
OPUS_MT = {
    "ar": "de en es fr it pl ru tr",
    "de": "ar en es fr it pl",
    "en": "ar de es fr it ru zh",
    "es": "ar de en fr it pl ru",
    "fr": "ar de en es pl ru",
    "it": "ar de en es fr",
    "pl": "ar de en es fr",
    "ru": "ar en es fr",
    "tr": "ar en es fr",
    "zh": "de en it",
}
ROUTES = dict.fromkeys(["ar", "de", "en", "es", "pl", "ru"], "fr") | {"fr": "en", "it": "en", "tr": "ar", "zh": "en"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return marian(tmp_path_factory.mktemp("marian") / "model")


@pytest.fixture
def augment(model, tmp_path, monkeypatch):
    """The models are found and opened. As they are untrained, a translation is the text after its direction."""
    for source, targets in OPUS_MT.items():
        for target in targets.split():
            (tmp_path / f"{source}-{target}").symlink_to(model)

    def translate(_, chunks, source, target, reply):
        assert (tmp_path / f"{source}-{target}").exists()
        for chunk in chunks:
            reply(chunk, f"{source}-{target} {chunk}")

    monkeypatch.setattr(Local, "translate", translate)
    monkeypatch.setattr("semtasks.augment.local_models.DEFAULT_MODEL", f"{tmp_path}/{{source}}-{{target}}")

    def run(language_pairs, **options):
        rows = [
            {"pair_id": f"p{n}", "text1": "One.", "text2": "Two.", "lang1": first, "lang2": second}
            for n, (first, second) in enumerate(language_pairs)
        ]
        return semtasks.augment_backtranslate(save(tmp_path / "in.jsonl", rows), out=tmp_path / "o.jsonl", **options)

    return run


def test_by_default_every_language_of_the_task_has_a_route(augment, capsys):
    done = augment([(language, language) for language in ROUTES])
    assert [(row["text1"], row["via"]) for row in rows_of(done.path)] == [
        (f"{via}-{language} {language}-{via} One.", via) for language, via in ROUTES.items()
    ]
    assert "Articles in tr go through ar." in capsys.readouterr().err


@needs_real_data
def test_the_language_pairs_of_the_official_test_set_are_all_translated(augment):
    rows = rows_of(SHARED / "news/official/final_evaluation_data.csv")
    assert augment(sorted({(row["url1_lang"], row["url2_lang"]) for row in rows})).written == 18


def test_a_pair_with_two_routes_names_both(augment):
    (row,) = rows_of(augment([("zh", "de")]).path)
    assert (row["text1"], row["text2"], row["via"]) == ("en-zh zh-en One.", "fr-de de-fr Two.", "en+fr")


def test_a_model_that_turns_out_to_be_missing_gives_way_to_the_next_route(augment, tmp_path):
    (tmp_path / "fr-pl").unlink()
    assert rows_of(augment([("pl", "pl")]).path)[0]["text1"] == "es-pl pl-es One."


def test_only_the_rows_of_a_language_without_a_route_are_left_out(augment, capsys):
    done = augment([("en", "en"), ("en", "ja"), ("tr", "tr")])
    assert (done.written, done.skipped) == (2, {"no route": 1})
    warnings = " ".join(capsys.readouterr().err.split())
    assert "no model translates ja to fr" in warnings and "left out (no route): rows 2" in warnings
    with pytest.raises(InputError, match="no model translates ja to fr"):
        augment([("ja", "ja")])


def test_a_language_that_the_user_names_is_not_replaced(augment):
    with pytest.raises(InputError, match=r"no model translates fr to tr.*Without `via`"):
        augment([("en", "en"), ("tr", "tr")], via="fr")


def test_an_article_already_in_the_named_language_takes_a_route_that_exists(augment):
    rows = rows_of(augment([("tr", "tr"), ("ar", "ar")], via="tr").path)
    assert [(row["pair_id"], row["via"]) for row in rows] == [("p0-tr", "ar"), ("p1-tr", "tr")]


def test_offline_the_cached_models_serve_and_a_failed_download_loses_no_rows(augment, model, tmp_path, monkeypatch):
    for direction in ("tr-ar", "ar-tr"):
        repository = tmp_path / "hub" / f"models--someone--mt-{direction}"
        (repository / "refs").mkdir(parents=True)
        (repository / "refs/main").write_text("a" * 40)
        (repository / "snapshots").mkdir()
        (repository / "snapshots" / ("a" * 40)).symlink_to(model)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert augment([("tr", "tr")], model="someone/mt-{source}-{target}").written == 1
    with pytest.raises(SemtasksError, match="can't download the model someone/mt-de-fr") as stopped:
        augment([("tr", "tr"), ("de", "de")], model="someone/mt-{source}-{target}")
    assert not isinstance(stopped.value, InputError)
