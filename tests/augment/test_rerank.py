import bert_score
import pytest
import torch
from helpers import PAIRS, QUESTIONS, question, read, rows_of, save
from hypothesis import given
from hypothesis import strategies as st

import semtasks
from semtasks.augment import sentences
from semtasks.augment.bertscore import Reranker
from semtasks.encoders.runtime import Runtime

CPU = Runtime(torch.device("cpu"))
PROSE = st.lists(st.sampled_from(["Mr. ", "One", " two", ". ", "? ", "\n\n", "中文。", '"', " ", "é…", "😀"])).map(
    "".join
)


@given(PROSE, st.sampled_from(["en", "zh", "xx"]), st.integers(3, 30))
def test_splitting_loses_nothing_and_chunks_fit(text, language, limit):
    assert "".join(sentences.split(text, language)) == text
    chunks = sentences.chunks(text, language, len, limit)
    assert "".join(chunks) == text
    assert all(len(chunk) <= limit for chunk in chunks)


def test_cuts_fall_at_sentence_ends():
    assert sentences.split("Mr. Li left. 你好。再见。") == ["Mr. Li left. ", "你好。", "再见。"]
    assert sentences.chunks("One two. Three. Four five six.", "en", len, 20) == [
        "One two. Three. ",
        "Four five six.",
    ]
    assert sentences.split("It is a long story. Yes. " * 3000) == ["It is a long story. ", "Yes. "] * 3000


@pytest.mark.parametrize(
    ("name", "layer"),
    [
        ("bert", 1),
        ("albert", 1),
        ("modernbert", 2),
        pytest.param("distilroberta-base", None, marks=pytest.mark.pretrained),
        pytest.param("distilbert-base-uncased", None, marks=pytest.mark.pretrained),
    ],
)
def test_scores_agree_with_the_bert_score_package(tiny, name, layer):
    model = tiny(name) if layer else f"distilbert/{name}"
    pairs = [(piece.strip(), q.question) for q in read(QUESTIONS)[:4] for piece in sentences.split(q.article)]
    reference_layer = layer or bert_score.utils.model2layers[name]
    expected = bert_score.score(*map(list, zip(*pairs, strict=True)), model_type=model, num_layers=reference_layer)[2]
    assert Reranker(model, CPU, layer).scores(pairs) == pytest.approx(expected.tolist(), abs=1e-4)


def test_rerank_sorts_sentences_and_passes_the_rest_through(tiny, tmp_path):
    # The tokenizer folds case, so the two rivers tie.
    article = "The RIVER rose.\nThe bridge was closed. The river rose."
    rows = [
        question(article=article, question="The bridge was closed.", extra={"a": [1]}),
        question(article=""),
    ]
    out = semtasks.rerank(save(tmp_path / "q.jsonl", rows), out=tmp_path / "out.jsonl", model=tiny())
    assert rows_of(out) == [
        rows[0] | {"article": "The bridge was closed. The RIVER rose. The river rose."},
        rows[1],
    ]
    assert Reranker(tiny(), CPU).scores([("", "A question.")]) == [0]
    with pytest.raises(semtasks.InputError, match="holds article pairs"):
        semtasks.rerank(PAIRS, out=out, model=tiny())


def test_questions_without_articles_pass_through_unless_all_lack_one(tiny, tmp_path):
    quiz = {"question": "A @placeholder day.", "options": ["wet", "dry"]}
    out = semtasks.rerank(save(tmp_path / "q.jsonl", [question(), quiz]), out=tmp_path / "out.jsonl", model=tiny())
    assert rows_of(out) == [question(), quiz]
    with pytest.raises(semtasks.InputError, match="no row has an article"):
        semtasks.rerank(save(tmp_path / "q.jsonl", [quiz]), out=out, model=tiny())
