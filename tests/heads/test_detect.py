import shutil

import pytest
import torch
import transformers
from helpers import QUESTIONS, QUESTIONS_DEV, predicted_numbers, read

import semtasks
from semtasks import InputError


@pytest.fixture(scope="module")
def discriminator(tiny, tmp_path_factory):
    folder = shutil.copytree(tiny("electra"), tmp_path_factory.mktemp("electra") / "model")
    torch.manual_seed(0)
    transformers.ElectraForPreTraining.from_pretrained(folder).save_pretrained(folder)
    return folder


@torch.no_grad()
def test_the_scores_are_those_of_transformers_discriminator(discriminator, tmp_path):
    model = transformers.ElectraForPreTraining.from_pretrained(discriminator)
    tokenizer = transformers.AutoTokenizer.from_pretrained(discriminator)
    found = semtasks.predict(QUESTIONS_DEV, model=discriminator, head="detect", max_length=512, out=tmp_path / "p.csv")
    for question, probabilities in zip(read(QUESTIONS_DEV), predicted_numbers(found), strict=True):
        before, scores = question.question.partition("@placeholder")[0], []
        for option in question.options:
            tokens = tokenizer(question.question.replace("@placeholder", option), question.article, return_tensors="pt")
            start = 1 + len(tokenizer.tokenize(before))
            scores.append(-model(**tokens).logits[0, start : start + len(tokenizer.tokenize(option))].mean())
        assert probabilities == pytest.approx(torch.stack(scores).softmax(0).numpy(), abs=1e-5)


def test_it_learns_and_its_run_predicts_what_it_scored(discriminator, tmp_path):
    flags = {"head": "detect", "model": discriminator, "max_length": 64, "lr": 1e-2, "epochs": 6, "dropout": 0.0}
    run = semtasks.train_mc(train=QUESTIONS, dev=QUESTIONS, out=tmp_path / "run", **flags)
    assert run.score > 0.8
    assert semtasks.evaluate(QUESTIONS, model=run.path).score == run.score


@pytest.mark.parametrize("architecture", ["bert", "electra"])
def test_a_model_without_a_discriminator_is_refused(tiny, architecture):
    with pytest.raises(InputError, match="not an ELECTRA discriminator"):
        semtasks.load(tiny(architecture), head="detect")
