"""Messages name Python's arguments, and the command line shows its own spelling of them."""

import pytest

from semtasks.cli.app import app
from semtasks.cli.spelling import as_flags
from semtasks.heads import head_class
from semtasks.training.choices import choose


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("give `max_length=128` or `model`", "give --max-length 128 or --model"),
        ('`head="classifier"`', "--head classifier"),
        ("`resume=True`", "--resume"),
        ("`siamese=False`", "--no-siamese"),
        ('`columns={"text1": NAME, "text2": NAME}`', "--column text1=NAME --column text2=NAME"),
        ("`train_layers=None`", "--set train_layers=none"),
        ('`train_layers="none"`', "--set train_layers=none"),
        ("`dropout=0.1`", "--set dropout=0.1"),
        ("`titles=False`", "--set titles=false"),
        ('`rarity="article"`', "--set rarity=article"),
        ("`dropout` 'x', `semtasks models` and `colour=red`", "`dropout` 'x', `semtasks models` and `colour=red`"),
    ],
)
def test_arguments_become_flags_and_other_text_stays(written, shown):
    head_class("bi")
    assert as_flags(app, written) == shown


def test_the_words_that_are_advised_are_understood():
    assert choose("mc", "fast", {}).settings.train_layers
    assert choose("mc", "fast", {"train_layers": "none"}).settings.train_layers is None
    assert choose("sim", "fast", {"titles": "false"}).settings.titles is False
