import re
import shlex

import pytest
from helpers import ROOT

import semtasks


@pytest.mark.pretrained
def test_the_guide_runs_as_written_and_says_what_happens(cli, tmp_path, monkeypatch, news):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("semtasks.stories.collection.open_model", lambda *_, **__: news)  # loaded once, for time's sake
    printed = []
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/following.md").read_text("utf-8"), re.DOTALL):
        if kind == "python":
            exec(block)
        for line in block.splitlines() * (kind == "sh"):
            result = cli(*shlex.split(line)[1:])
            assert result.status == 0, result.err
            printed.append(result.out + result.err)
    assert "1 copies and 1 junk" in printed[1] and re.search(r"^1,new,.*,3,2,", printed[2], re.MULTILINE)
    assert re.search(r"^1,grew,.*Kiel|^1,grew,.*Ostsee", printed[5], re.MULTILINE)
    assert "Dundee" in printed[6] and "Swansea" in printed[6] and "Same story: no" in printed[7]
    assert semtasks.Collection("news.index").stories(new=True).status.tolist() == ["grew"]
