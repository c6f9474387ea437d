import functools
import json
import re
import shutil

import pytest
import transformers
from helpers import load_head
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from semtasks import InputError
from semtasks.data.records import Place, Question
from semtasks.encoders.tokens import Vocabulary, head_and_tail, share_longest_first
from semtasks.heads.base import open_head
from semtasks.heads.recipes import resolve

cached_head = functools.cache(load_head)
HOSTILE = "a <mask> b </s> <s> [SEP] [MASK] [CLS] <pad> <e> c </e> <#>"


@given(st.integers(1, 30), st.integers(1, 30), st.integers(2, 40))
def test_two_texts_are_cut_as_transformers_cuts_them(tiny, first, second, room):
    tokenizer = cached_head("cross", tiny()).vocabulary.tokenizer
    tokens = tokenizer("a " * first, "b " * second, truncation="longest_first", max_length=room + 3).tokens()
    assert share_longest_first(first, second, room) == (tokens.count("a"), tokens.count("b"))


@given(st.integers(0, 30), st.integers(0, 30), st.integers(0, 30))
def test_head_and_tail_keeps_both_ends_in_order(size, length, tail):
    kept = head_and_tail(list(range(size)), length, tail)
    assert len(kept) == min(size, length)
    assert kept == sorted(set(kept))
    assert set(range(size)[::-1][: min(tail, length)]) | set(range(min(size, length - tail))) == set(kept)


@given(st.sampled_from(["classifier", "cloze"]), *[st.integers(0, 30)] * 3, st.integers(1, 30))
def test_the_article_is_cut_first_and_the_gap_and_option_never(tiny, name, article, before, after, option):
    head = cached_head(name, tiny(), max_length=32)
    record = Question("0", "a " * article, "q " * before + "@placeholder" + " r" * after, ("o " * option, "x"))
    tokenizer = head.vocabulary.tokenizer
    gap = tokenizer.tokenize("@placeholder") if name == "classifier" else []
    least = option + 3 + len(gap) + 2 * (name == "classifier")
    if least > 32:
        with pytest.raises(InputError, match=f"max_length={least + before + after}` or more"):
            head.check([record])
        return
    head.check([record])
    inputs = [tokenizer.convert_ids_to_tokens(t.ids) for t in head.encode([record])[0].inputs]
    tokens = max(inputs, key=lambda tokens: len(tokens) - tokens.count("a"))
    assert tokens.count("o") + tokens.count("[MASK]") == option
    assert " ".join(gap) in " ".join(tokens)
    assert tokens.count("q") + tokens.count("r") == min(before + after, 32 - least)
    assert min(tokens.count("q"), tokens.count("r")) >= min(before, after, (32 - least) // 2)
    assert len(tokens) == min(least + before + after + article, 32)


@pytest.mark.parametrize("name", ["classifier", "cloze"])
def test_a_question_too_long_keeps_the_words_beside_its_gap_with_one_warning(tiny, capsys, name):
    head = load_head(name, tiny(), max_length=32)
    text = "z " * 40 + "q " * 14 + "@placeholder" + " r" * 14 + " z" * 40
    records = [Question("0", "a", "q @placeholder", ("o", "x"), place=Place("mine.csv", 2))] * 600
    records += [Question("1", "a", text, ("o", "x"), place=Place("mine.csv", 7))]
    head.check(records)
    assert re.fullmatch(
        r"Warning: mine.csv: 1 question\(s\) don't fit 32 tokens.*rows 7\..*\n", capsys.readouterr().err
    )
    tokens = set(head.vocabulary.tokenizer.convert_ids_to_tokens(head.encode(records[-1:])[0].inputs[0].ids))
    assert tokens & set("aqrz") == set("qr")


@pytest.mark.parametrize(("markers", "added"), [("<e> </e>", 2), ("<#> </#>", 2), ("# /#", 0), ("none", 0)])
def test_markers_stand_around_the_option_and_text_cannot_forge_them(tiny, markers, added):
    head = load_head("classifier", tiny(), markers=markers, max_length=300)
    tokenizer = head.vocabulary.tokenizer
    ids = head.encode([Question("0", HOSTILE, HOSTILE, ("bridge", HOSTILE))])[0].inputs[0].ids
    special = {index for index, token in tokenizer.added_tokens_decoder.items() if token.special}
    assert sum(token in special for token in ids) == 3 + added
    around = "bridge" if markers == "none" else markers.replace(" ", "bridge")
    assert f"{around}[SEP]" in "".join(tokenizer.convert_ids_to_tokens(ids))


@pytest.mark.pretrained
@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "albert/albert-base-v2"])
def test_real_tokenizers_take_special_tokens_as_text_and_agree_otherwise(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    vocabulary = Vocabulary(tokenizer)
    ids = vocabulary.encode([HOSTILE])[0]
    assert set(ids) & set(tokenizer.all_special_ids) <= {tokenizer.unk_token_id}  # ALBERT has no "<"
    assert re.findall("[a-z]+", tokenizer.decode(ids).replace("unk", "").lower()) == re.findall(
        "[a-z]+", HOSTILE.lower()
    )
    texts = ["Héllo,  wörld 上海!", "A second text."]
    assert vocabulary.join(*vocabulary.encode(texts)).ids == tokenizer(*texts).input_ids


def sentencepiece_like(pieces):
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    return backend


@given(st.lists(st.sampled_from(["<s>", "</s>", "<", ">", "/", "s", "a", ".", " ", "上", "<e>", "new"])).map("".join))
def test_a_special_piece_is_spelt_as_if_the_vocabulary_lacked_it(text):
    plain = ["<unk>", "▁", "<", ">", "/", "s", "a", "e", ".", "</", ">.", "as", "▁<"]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=sentencepiece_like(["<s>", "</s>", *plain]),
        bos_token="<s>",
        eos_token="</s>",
        unk_token="<unk>",
    )
    tokenizer.add_tokens(["<e>"], special_tokens=True)
    tokenizer.add_tokens(["new"])
    lacking = sentencepiece_like(["first", "second", *plain])
    lacking.add_tokens(["third", "new"])
    assert Vocabulary(tokenizer).encode([text]) == [lacking.encode(text).ids]
    assert tokenizer.encode("</s>") == [1]


def segment_ids(model):
    return open_head(resolve("sim", {"head": "cross", "model": str(model)})).vocabulary.join([7], [8, 9]).types


def leave_inputs_unnamed(folder):
    config = json.loads((folder / "tokenizer_config.json").read_text())
    del config["model_input_names"]
    (folder / "tokenizer_config.json").write_text(json.dumps(config))


def test_a_model_that_was_pretrained_with_segment_ids_gets_them_and_a_run_keeps_its_own_way(tiny, tmp_path):
    checkpoint, run = shutil.copytree(tiny("albert"), tmp_path / "checkpoint"), tmp_path / "run"
    leave_inputs_unnamed(checkpoint)
    assert "token_type_ids" not in transformers.AutoTokenizer.from_pretrained(checkpoint)("a", "b")
    load_head("cross", checkpoint).save(run)
    assert segment_ids(checkpoint) == segment_ids(run) == [0, 0, 0, 1, 1, 1]
    assert transformers.AutoTokenizer.from_pretrained(run)("a", "b").token_type_ids == [0, 0, 0, 1, 1]
    leave_inputs_unnamed(run)  # as 0.2.0 saved it, having trained without them
    assert not any(segment_ids(run))


@pytest.mark.pretrained
@pytest.mark.parametrize(("name", "second"), [("albert", 1), ("bert", 1), ("roberta-base", 0), ("xlm-r", 0)])
def test_real_models_get_the_segment_ids_of_their_pretraining(name, second):
    types = segment_ids(name)
    assert (types[0], types[-1]) == (0, second)


@pytest.mark.parametrize("name", [None, pytest.param("distilbert/distilroberta-base", marks=pytest.mark.pretrained)])
@given(
    st.lists(
        st.sampled_from(["the ", "bridge", " was", "  ", "\n", ". ", "上海", "é", "<mask>", "extraordinarily "]),
        min_size=30,
    ),
    st.integers(1, 40),
)
def test_tokenising_only_a_texts_opening_changes_no_id(tiny, name, words, most):
    vocabulary, text = cached_head("cross", name or tiny()).vocabulary, "".join(words * 6)
    assert vocabulary.encode([text], most) == [vocabulary.encode([text])[0][:most]]
