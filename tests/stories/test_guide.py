import email
import email.policy
import re
import shlex
from pathlib import Path

import pytest
from helpers import ROOT

import semtasks


@pytest.fixture
def run(cli, tmp_path, monkeypatch, news):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("semtasks.stories.keeping.embedding.open_model", lambda *_, **__: news)  # for time's sake

    def run(line):
        result = cli(*shlex.split(line, comments=True)[1:])
        assert result.status == 0, result.err
        return result.out + result.err

    return run


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.pretrained
def test_the_guide_runs_as_written_and_says_what_happens(run):
    """From the samples on. The tests of polling run its first two commands against their own servers."""
    printed = {}
    for kind, block in blocks("docs/following.md")[1:]:
        if kind == "python":
            exec(block)
        if kind == "sh":
            printed |= {line.removeprefix("semtasks "): run(line) for line in block.splitlines()}

    def of(start):
        return next(text for line, text in printed.items() if line.startswith(start))

    assert "1 copies and 1 junk" in of("embed") and re.search(r"^1,new,.*,3,2,", of("stories"), re.MULTILINE)
    assert "1 story has new articles" in of("digest") and "wed-02" in of("stories news.index --story 1")
    mail = email.message_from_bytes(Path("morning.eml").read_bytes(), policy=email.policy.default)
    assert "Kiel Canal" in mail["Subject"] and mail["To"] == "desk@example.org"
    assert re.search(r"Grew from 3 to 8 articles .* in 3 languages", mail.get_body(["plain"]).get_content())
    assert all("Dundee" in text and "Swansea" in text for line, text in printed.items() if line.startswith("search"))
    assert "Same story: no" in of("why") and "Moved tue-01" in of("correct")
    assert semtasks.Collection("news.index").stories(new=True).status.tolist() == ["grew"]


@pytest.mark.pretrained
def test_the_readmes_digest_is_what_its_commands_print(run, monkeypatch):
    (_, commands), (_, shown) = next(
        pair for pair in zip(*(blocks("README.md")[at:] for at in (0, 1)), strict=False) if pair[1][0] == "markdown"
    )
    run("semtasks data sample --out demo")
    printed = [run(line) for line in commands.splitlines()][-1]

    def without_times(text):
        return re.sub(r"on 2025-06-\d\d \d\d:\d\d \S+", "", text)  # they are in the reader's zone

    assert without_times(printed) == without_times(shown)
