"""The real program, where it is installed."""

import subprocess
from pathlib import Path

import pytest
from helpers import QUESTIONS, question, rows_of, save

import semtasks
from semtasks import InputError
from semtasks.augment.apertium import Apertium

needs_apertium = pytest.mark.skipif(
    not Path("/usr/share/apertium/modes/eng-spa.mode").is_file(), reason="apertium-eng-spa is not installed"
)


def alone(text, mode):
    return " ".join(subprocess.check_output(["apertium", "-u", mode], input=text, encoding="utf-8").split())


@needs_apertium
def test_articles_in_one_call_come_back_as_the_program_translates_each_alone(cli, tmp_path):
    articles = [row["article"] for row in rows_of(QUESTIONS)[:2]]
    articles += ["A big dog\n\nThe Zorblax bought `a car`; echo $(it) [is] ^red$ \\ -l <b>\n"]
    data = save(tmp_path / "in.jsonl", [question(article=article) for article in articles])
    assert cli("augment-backtranslate", data, "--out", tmp_path / "o.jsonl", "--backend", "apertium").status == 0
    rows = rows_of(tmp_path / "o.jsonl")
    assert [row["via"] for row in rows] == ["es"] * 3
    assert [row["article"] for row in rows[:2]] == [alone(alone(text, "eng-spa"), "spa-eng") for text in articles[:2]]
    assert rows[2]["article"].startswith("A big dog\n\nThe Zorblax bought ")
    assert all(part in rows[2]["article"] for part in ("$(", "[", "^red$", "\\", "<b>"))


@needs_apertium
def test_a_phrase_that_it_cannot_inflect_loses_its_mark():
    text, found = "Se ha dado cuenta que llueve.", {}
    assert "# " in alone(text, "spa-eng")
    Apertium().translate([text], "es", "en", found.__setitem__)
    assert found[text] == alone(text, "spa-eng").replace("#", "")


@needs_apertium
def test_its_marks_are_removed_and_the_texts_own_are_kept():
    texts, found = ["The mistake was realised on YouTube.", "Zorblax likes C# and/or #cats."], {}
    assert "YouTube/Youtube" in alone(texts[0], "eng-spa")
    Apertium().translate(texts, "en", "es", found.__setitem__)
    assert not set(found[texts[0]]) & set("*#@/")
    assert all(part in found[texts[1]] for part in ("C# ", "/", "#gatos")) and "*" not in found[texts[1]]


@needs_apertium
@pytest.mark.parametrize("variable", ["LANG", "LC_ALL", "LC_TIME"])
def test_a_locale_that_is_not_installed_changes_nothing(monkeypatch, variable):
    found = {}
    monkeypatch.setenv(variable, "xx_YY.UTF-8")
    Apertium().translate(["The year of the child."], "en", "es", found.__setitem__)
    assert found == {"The year of the child.": "El año del niño."}


@needs_apertium
def test_the_character_that_ends_its_input_is_kept_and_so_is_what_follows(tmp_path):
    first, second = (row["article"] for row in rows_of(QUESTIONS)[:2])
    rows = [question(article=article) for article in (first, second, f"{first} \uffff {second}")]
    done = semtasks.augment_backtranslate(
        save(tmp_path / "in.jsonl", rows), out=tmp_path / "o.jsonl", backend="apertium"
    )
    first, second, joined = (row["article"] for row in rows_of(done.path))
    assert joined == f"{first} \uffff {second}"


@pytest.mark.parametrize(
    ("via", "package"), [("es", "apertium-eng-spa"), ("Galician", "apertium-en-gl"), ("ja", "a pair that has it")]
)
def test_a_missing_direction_names_its_package(tmp_path, monkeypatch, via, package):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=f"install the packages apertium and {package}"):
        semtasks.augment_backtranslate(QUESTIONS, out=tmp_path / "o.jsonl", backend="apertium", via=via)
