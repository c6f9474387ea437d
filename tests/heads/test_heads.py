"""Each head against a plain transformers computation, or a formula worked by hand."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from helpers import PAIRS, QUESTIONS, load_head, read

from semtasks import InputError
from semtasks.data.records import Article, Pair, Question
from semtasks.heads import features
from semtasks.heads.choice import cross_entropy
from semtasks.heads.classifier import uncertainty_loss
from semtasks.heads.cloze import echoes
from semtasks.heads.first_fit import minimise
from semtasks.heads.similarity import cosine_loss, squared_error
from semtasks.training.choices import choose

ARCHITECTURES = [
    "bert",
    "roberta",
    "electra",
    "albert",
    "modernbert",
    "xlm-roberta",
    "camembert",
    "distilbert",
    "mpnet",
]


def predictions(head, records):
    return np.concatenate(head.predict(records, 4, lambda _: None))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_classifier_logits_and_loss_are_those_of_transformers(tiny, tmp_path, architecture):
    head, records = load_head("classifier", tiny(architecture), max_length=48), read(QUESTIONS)[:4]
    head.save(tmp_path)
    model = transformers.AutoModelForMultipleChoice.from_pretrained(tmp_path)
    batch = transformers.AutoTokenizer.from_pretrained(tmp_path)(
        [f"{q.question} <e> {option} </e>" for q in records for option in q.options],
        [q.article for q in records for _ in q.options],
        truncation="only_second",
        max_length=48,
        padding=True,
        return_tensors="pt",
    )
    labels = torch.tensor([q.label for q in records])
    plain = model(**{name: values.view(4, 5, -1) for name, values in batch.items()}, labels=labels)
    examples = head.encode(records)
    torch.testing.assert_close(head.outputs(examples), plain.logits)
    torch.testing.assert_close(head.losses(examples).mean(), plain.loss)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_cross_scores_and_loss_are_those_of_transformers(tiny, tmp_path, architecture):
    head, records = load_head("cross", tiny(architecture), max_length=48, titles=False), read(PAIRS)
    head.save(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    batch = tokenizer([p.texts for p in records], truncation=True, max_length=48, padding=True, return_tensors="pt")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)
    plain = model(**batch, labels=torch.tensor([p.label for p in records]))
    examples = head.encode(records)
    torch.testing.assert_close(head.outputs(examples), plain.logits)
    torch.testing.assert_close(head.losses(examples).mean(), plain.loss)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_cloze_sums_the_log_probabilities_of_an_options_pieces(tiny, architecture):
    records = [
        Question("0", "The bridge was closed.", "A @placeholder river.", ("bridge", "xyz", "town", "qq")),
        Question("1", "It rained.", "@placeholder was closed.", ("bridge", "town")),
    ]
    head = load_head("cloze", tiny(architecture), frequency_weight=0.5)
    model, tokenizer = (
        transformers.AutoModelForMaskedLM.from_pretrained(tiny(architecture)),
        head.vocabulary.tokenizer,
    )
    expected = []
    for record in records:
        scores = []
        for pieces in tokenizer(list(record.options), add_special_tokens=False).input_ids:
            text = record.question.replace("@placeholder", "[MASK]" * len(pieces))
            batch = tokenizer(text, record.article, return_tensors="pt")
            log_p = model(**batch).logits[batch.input_ids == tokenizer.mask_token_id].log_softmax(-1)
            scores.append(log_p[range(len(pieces)), pieces].sum().item() + 0.5 * np.log(np.add(pieces, 20)).sum())
        expected += torch.tensor(scores).log_softmax(0).tolist()
    assert [len(example.inputs) for example in head.encode(records)] == [3, 1]
    assert np.log(predictions(head, records)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_one_text_reads_the_question_and_the_article_without_a_separator(tiny, architecture):
    head = load_head("cloze", tiny(architecture), one_text=True)
    record = Question("0", "The bridge was closed.", "A @placeholder river.", ("bridge", "town"))
    tokenizer = head.vocabulary.tokenizer
    batch = tokenizer("A [MASK] river.\nThe bridge was closed.", return_tensors="pt")
    logits = transformers.AutoModelForMaskedLM.from_pretrained(tiny(architecture))(**batch).logits[0, 2]
    expected = logits[tokenizer.convert_tokens_to_ids(list(record.options))].softmax(0)
    assert predictions(head, [record]) == pytest.approx(expected.tolist(), abs=1e-5)


@pytest.mark.pretrained
def test_one_text_has_a_line_break_and_keeps_to_the_length():
    head = load_head("cloze", "distilroberta", one_text=True, max_length=24)
    record = Question("0", "It rained. " * 50, "A @placeholder river.", ("wide", "long"))
    ids = head.encode([record])[0].inputs[0].ids
    assert head.vocabulary.tokenizer.decode(ids).startswith("<s>A<mask> river.\nIt rained. It rained.")
    assert 23 <= len(ids) <= 24


@pytest.mark.parametrize(("train_length", "expected"), [(None, 96), (40, 40), (200, 96), (8, 11)])
def test_train_length_cuts_the_article_in_training_alone_and_never_the_question(tiny, train_length, expected):
    records = [Question("0", "The bridge was closed. " * 50, "The bridge was closed. The @placeholder.", ("town",), 0)]
    head = load_head("cloze", tiny(), train_length=train_length)
    assert (head.encode_for_training(records)[0].size, head.encode(records)[0].size) == (expected, 96)


def test_echoes_are_whole_words_and_stems_of_the_whole_article():
    article = "It rained. " * 500 + "New York's Government fell."
    options = ("government", "governor", "new york", "new jersey", "rain", "?")
    assert echoes(Question("0", article, "@placeholder", options)) == [
        (True, True), (False, True), (True, True), (False, False), (False, False), (False, False),
    ]  # fmt: skip


@pytest.mark.parametrize("echoed_is_right", [True, False])
def test_cloze_learns_from_the_data_what_an_echo_means(tiny, echoed_is_right):
    words = ["bridge", "town", "river", "school"]
    records = [
        Question("0", f"A {echoed}.", "The @placeholder.", (echoed, other), 0 if echoed_is_right else 1)
        for echoed, other in itertools.permutations(words, 2)
    ]
    head = load_head("cloze", tiny(), features=True, frequency_weight=1.4)
    head.fit(head.encode(records))
    assert predictions(head, records).reshape(-1, 2).argmax(1).tolist() == [record.label for record in records]


def test_the_answer_prior_counts_other_questions_once_each_and_is_saved(tiny, tmp_path):
    options = ("bridge", "town", "river", "town bridge")
    records = [Question("0", "a", f"{n} @placeholder.", options, label) for n, label in enumerate([0, 0, 0, 1])]
    head = load_head("cloze", tiny(), answer_prior=True)
    examples = head.encode_for_training([*records, replace(records[0], article="Back-translated.")])
    head.fit(examples)

    def counts(head, examples):
        return head._evidence(examples)[:, -1].expm1().round().view(-1, 4).tolist()

    assert counts(head, [examples[0], examples[3]]) == [[2, 1, 0, 1], [3, 0, 0, 0]]
    head.save(tmp_path)
    saved = load_head("cloze", str(tmp_path), answer_prior=True)
    assert counts(saved, saved.encode(records)) == [[3, 1, 0, 1]] * 4  # whatever the label


def test_the_answer_prior_learns_which_words_are_answers(tiny):
    records = [
        Question("0", "a", f"{n} @placeholder.", (right, wrong), 0)
        for n, (right, wrong) in enumerate([("bridge", "town"), ("school", "river")] * 4)
    ]
    head = load_head("cloze", tiny(), answer_prior=True)
    head.fit(head.encode_for_training(records))
    new = [Question("0", "b", "A @placeholder.", pair) for pair in [("river", "bridge"), ("town", "school")]]
    assert predictions(head, new)[1::2].min() > 0.9


def test_the_first_fit_is_ridge_regression_where_the_loss_is_squared_error():
    torch.manual_seed(0)
    x, y, start = torch.randn(30, 4).double(), torch.randn(30).double(), torch.randn(4).double()
    weights = start.clone().requires_grad_()
    minimise(weights, lambda: (x @ weights - y).square(), 2.0)
    expected = torch.linalg.solve(x.T @ x + 2 * torch.eye(4), x.T @ y + 2 * start)
    torch.testing.assert_close(weights.detach(), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("text", ["None here.", "@placeholder and @placeholder"])
def test_cloze_needs_one_placeholder_and_the_classifier_does_not(tiny, text):
    record = Question("0", "a", text, ("x", "y"), 0)
    with pytest.raises(InputError, match='head="classifier"'):
        load_head("cloze", tiny()).check([record])
    assert predictions(load_head("classifier", tiny()), [record]).sum() == pytest.approx(1)


def test_cloze_needs_a_language_model_head(runs):
    with pytest.raises(InputError, match=r'no language-model head.*head="classifier"'):
        load_head("cloze", str(runs("cross") / "model"))


def test_other_questions_option_counts_change_nothing(tiny):
    head, (five, other) = load_head("classifier", tiny(), label_smoothing=0.1), read(QUESTIONS)[:2]
    two = replace(other, options=other.options[:2], label=1)
    together = head.losses(head.encode([five, two]))
    torch.testing.assert_close(together, torch.cat([head.losses(head.encode([q])) for q in (five, two)]))


def test_label_smoothing_is_torchs():
    logits, labels = torch.randn(3, 5), torch.tensor([0, 4, 2])
    expected = torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.1, reduction="none")
    torch.testing.assert_close(cross_entropy(logits, labels, 0.1), expected)


def test_uncertainty_loss_by_hand():
    # Sigmas 2 and 1/4: 3 / (2 * 4) + 0.5 / (2 / 16) + log(4 / 16).
    found = uncertainty_loss(torch.tensor(3.0), torch.tensor(0.5), torch.tensor([4, 1 / 16]).log())
    assert float(found) == pytest.approx(0.375 + 4 - math.log(4))


def test_the_siamese_branch_reads_the_completed_question_alone(tiny):
    head, record = load_head("classifier", tiny(), siamese=True), read(QUESTIONS)[0]
    statements = [record.question.replace("@placeholder", option) for option in record.options]
    batch = head.vocabulary.tokenizer(statements, padding=True, return_tensors="pt")
    label, examples = torch.tensor([record.label]), head.encode([record])
    alone = head.encoder.model(**{name: values[None] for name, values in batch.items()}, labels=label).loss
    with_article = torch.nn.functional.cross_entropy(head.outputs(examples), label)
    torch.testing.assert_close(head.losses(examples)[0], (alone + with_article) / 2)


def test_the_cosine_loss_of_one_output_has_no_gradient():
    outputs, targets = (
        torch.tensor([[0.3], [-2.0], [3.5]], requires_grad=True),
        torch.tensor([[4.0], [1.0], [1.0]]),
    )
    assert cosine_loss(outputs, targets).tolist() == pytest.approx([0, 2, 0], abs=1e-6)
    assert torch.autograd.grad(cosine_loss(outputs, targets).sum(), outputs)[0].abs().max() < 1e-6
    assert torch.autograd.grad(squared_error(outputs, targets, 1).sum(), outputs)[0].abs().min() == 5


def test_extra_targets_by_hand():
    targets = torch.tensor([[3.0, 2, 2, 2, 1, 1, math.nan]])
    assert float(squared_error(torch.ones(1, 7), targets, 0.75)) == pytest.approx(0.75 * 4 + 0.25 * 3 / 6)


def test_r_drop_adds_the_gap_between_two_draws(tiny):
    head = load_head("cross", tiny(), r_drop=2.0).train()
    examples = head.encode(read(PAIRS)[:1])
    torch.manual_seed(0)
    a, b = (head.outputs(examples).item() for _ in range(2))
    torch.manual_seed(0)
    assert a != b
    assert head.losses(examples).item() == pytest.approx(((a - 1) ** 2 + (b - 1) ** 2) / 2 + 2 * (a - b) ** 2)


@pytest.mark.pretrained
def test_untrained_bi_scores_follow_sentence_transformers_cosines():
    from sentence_transformers import SentenceTransformer

    records = read(PAIRS)[:6]
    reference = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    first, second = (reference.encode([getattr(p, side).whole for p in records]) for side in ("first", "second"))
    expected = np.clip(2.5 - 1.6 * np.tanh(3 * ((first * second).sum(1) - 0.5)), 1, 4)
    assert predictions(load_head("bi", "minilm", max_length=256), records) == pytest.approx(expected, abs=1e-4)


def test_bi_is_symmetric_and_embeds_each_article_once(tiny):
    head, records = load_head("bi", tiny(), features=True, centre=True, topics=True, tail=8), read(PAIRS)
    head.fit(head.encode(records))
    embedded, embed = [], head.train().eval()._pooled
    head._pooled = lambda inputs: embedded.extend(inputs) or embed(inputs)
    found = predictions(head, [*records, *(replace(p, first=p.second, second=p.first) for p in records)])
    assert found[: len(records)] == pytest.approx(found[len(records) :], abs=1e-6)
    assert len(embedded) == 27
    assert np.corrcoef(found[: len(records)], [p.label for p in records])[0, 1] > 0.7


def test_bi_with_centre_and_topics_by_hand(tiny):
    head, records = load_head("bi", tiny(), centre=True, topics=True), read(PAIRS)
    head.fit(head.encode(records))
    model, weights = transformers.AutoModel.from_pretrained(tiny()), head.own["weights"][0].detach().numpy()
    texts = [article.whole for pair in records for article in (pair.first, pair.second)]
    batches = (head.vocabulary.tokenizer(text, truncation=True, max_length=96, return_tensors="pt") for text in texts)
    vectors = np.array([model(**batch).last_hidden_state[0].mean(0).detach().numpy() for batch in batches])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    u, v, topics = vectors[::2], vectors[1::2], weights[-vectors.shape[1] :]
    z = weights[0] * ((u * v).sum(1) - 0.5) + weights[1] + 0.2 * (u + v) @ topics
    assert np.abs(topics).max() > 0.01
    assert predictions(head, records) == pytest.approx(np.clip(2.5 - 1.6 * np.tanh(z / 2), 1, 4), abs=1e-3)


def test_language_offsets_learn_each_languages_mean_score(tiny, tmp_path):
    first, second = "The bridge was closed.", "It rained on the town."

    def pair(one, other, label=None):
        return Pair("0", Article(first, language=one), Article(second, language=other), label)

    head = load_head("bi", tiny(), language_offsets=True)
    head.fit(head.encode([pair("tr", "tr", 3.5), pair("de", "de", 1.5)] * 150))
    head.save(tmp_path)
    saved = load_head("bi", str(tmp_path), language_offsets=True)
    known = [pair("tr", "Turkish"), pair("de-AT", "deu")]
    assert predictions(saved, known) == pytest.approx([3.5, 1.5], abs=0.02)
    others = predictions(saved, [pair("pl", "pl"), pair("tr", "de"), pair("de", "tr"), pair("yue?", "yue?")])
    assert others == pytest.approx([2.5] * 4, abs=0.02)


def test_a_pair_scores_the_same_without_the_language_columns(tiny):
    labelled = read(PAIRS)
    head = load_head("bi", tiny(), features=True, language_offsets=True, alignment="de:0.9 es:0.8")
    head.fit(head.encode(labelled))
    headlines = [
        ("Storm closes schools across northern counties", "Classes cancelled while heavy snow keeps falling", "en"),
        ("Regierung beschließt höhere Steuern für Diesel", "Autofahrer müssen künftig deutlich mehr bezahlen", "de"),
    ]
    labelled += [Pair("", Article(a, language=code), Article(b, language=code)) for a, b, code in headlines]
    bare = [replace(p, first=replace(p.first, language=""), second=replace(p.second, language="")) for p in labelled]
    assert predictions(head, bare).tolist() == predictions(head, labelled).tolist()
    assert {example.detail.across for example in head.encode(bare)} == {True, False}


@pytest.mark.parametrize("recipe", ["paper", "fast", "best", "file"])
def test_new_runs_rank_words_within_their_article(tmp_path, recipe):
    (file := tmp_path / "mine.toml").write_text("features = true")
    assert choose("sim", file if recipe == "file" else recipe, {"head": "bi"}).settings.rarity == "article"


@pytest.mark.parametrize(
    ("name", "same", "other"),
    [
        ("bi", {"features": True}, {"features": True, "topics": True}),
        ("bi", {"features": True}, {}),
        ("cloze", {}, {"features": True}),
    ],
)
def test_a_last_layer_is_continued_only_under_the_settings_that_it_was_fitted_with(runs, capsys, name, same, other):
    source = str(runs(name) / "model")
    capsys.readouterr()
    assert load_head(name, source, **same).restored
    assert "afresh" not in capsys.readouterr().err
    assert not load_head(name, source, **other).restored
    assert "afresh" in capsys.readouterr().err


def test_features_find_what_is_shared_and_do_not_punish_other_scripts(tiny):
    profiler = features.Profiler(load_head("bi", tiny()).vocabulary, "article")

    def compare(*texts):
        values = features.compare(*map(profiler.profile, texts), across=len(set(texts)) > 1)
        return [dict(zip(features.NAMES, row, strict=True)) for row in values]

    english = "On 12.03.2020 the race in Shanghai drew 38,000 of the runners."
    same, across = compare(english, english)
    assert [same[name] for name in ("words", "names", "numbers", "dates")] == pytest.approx([1] * 4)
    assert np.isnan(list(across.values())).all()
    same, across = compare(english, "2020年3月12日上海马拉松共有38000名选手参加。")
    assert np.isnan([*same.values(), across["words"], across["names"]]).all()
    assert across["dates"] == pytest.approx(1)
    assert across["numbers"] > 0.5


@pytest.mark.parametrize(("dropout", "warned"), [(0.0, True), (0.1, False)])
def test_r_drop_without_dropout_draws_a_warning(tiny, capsys, dropout, warned):
    head = load_head("cross", tiny(), r_drop=1.0, dropout=dropout)
    head.fit(head.encode(read(PAIRS)[:2]))
    assert ("r_drop compares" in capsys.readouterr().err) == warned
