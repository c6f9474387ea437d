"""The kinds of local model, as tiny ones with the real classes of model and tokenizer."""

import pytest
import torch
import transformers
from helpers import QUESTIONS
from tiny_translators import SIZES, marian

import semtasks
from semtasks import InputError
from semtasks.augment.local_models import Local
from semtasks.augment.translator import Failure


def first_call(monkeypatch, kind, name, source, target):
    """The tokens that the model is given, and the one that it is made to begin with."""
    calls = []

    def generate(_, input_ids, forced_bos_token_id=None, **__):
        calls.append((input_ids[0].tolist(), forced_bos_token_id))
        return torch.zeros(1, 2, dtype=torch.long)

    monkeypatch.setattr(kind, "generate", generate)
    Local(name, "cpu", 1).translate(["a"], source, target, lambda *_: None)
    spell = transformers.AutoTokenizer.from_pretrained(name).convert_ids_to_tokens
    return spell(calls[0][0]), calls[0][1] and spell(calls[0][1])


def test_marians_forced_end_token_is_no_sign_of_a_whole_translation(tmp_path):
    name, replies = marian(tmp_path / "m"), {}
    inputs = transformers.AutoTokenizer.from_pretrained(name)("It rained.", return_tensors="pt")
    assert transformers.MarianMTModel.from_pretrained(name).generate(**inputs, max_new_tokens=5)[0, -1] == 0
    Local(name, "cpu", 2).translate(["It rained."], "en", "fr", replies.__setitem__)
    assert replies == {"It rained.": Failure("cut short")}


def test_a_marian_model_with_several_targets_is_told_which(tmp_path, monkeypatch):
    name = marian(tmp_path / "m", [">>pol<<", ">>por<<"])
    assert first_call(monkeypatch, transformers.MarianMTModel, name, "en", "pl")[0][0] == ">>pol<<"


def test_a_missing_direction_is_named_before_anything_is_translated(tmp_path, monkeypatch):
    marian(tmp_path / "en-pl")
    monkeypatch.setattr(Local, "translate", None)
    with pytest.raises(InputError, match=r"no model translates pl to en.*`via`.*nllb"):
        semtasks.augment_backtranslate(
            QUESTIONS, out=tmp_path / "o.jsonl", backend="local", model=f"{tmp_path}/{{source}}-{{target}}", via="pl"
        )


@pytest.fixture(scope="module")
def nllb(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("nllb"), transformers.NllbTokenizer()
    tokenizer.save_pretrained(folder)
    config = transformers.M2M100Config(vocab_size=len(tokenizer), **SIZES)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("en", "pl", ("eng_Latn", "pol_Latn")),
        ("eng_latn", "fra_Latn", ("eng_Latn", "fra_Latn")),
        ("zh", "ar", ("zho_Hans", "arb_Arab")),
        ("german", "zh-TW", ("deu_Latn", "zho_Hant")),
    ],
)
def test_nllb_gets_its_own_names_for_languages(nllb, monkeypatch, source, target, expected):
    tokens, first = first_call(monkeypatch, transformers.M2M100ForConditionalGeneration, nllb, source, target)
    assert (tokens[0], first) == expected


def test_a_language_that_a_model_lacks_is_refused(nllb):
    with pytest.raises(InputError, match="does not know the language 'elvish'"):
        Local(nllb, "cpu", 1).check("en", "elvish")
