import numpy as np
import pytest
from helpers import PAIRS_DEV, QUESTIONS_DEV, rows_of

import semtasks
from semtasks import InputError

SHARED = "Xavier Quill said that 38,000 people had left."
PAIR = {
    "text1": f"The river rose in Zanzibar on the night. {SHARED}",
    "text2": f"Read more\n{SHARED} It was the worst in Jyvaskyla for 125 years.",
}


def test_the_parts_make_up_the_score_that_is_given_without_them(runs, cli, tmp_path):
    assert cli("predict", PAIRS_DEV, "--model", runs("bi"), "--out", tmp_path / "p.jsonl", "--explain").status == 0
    rows, plain = rows_of(tmp_path / "p.jsonl"), rows_of(runs("bi") / "dev_predictions.csv")
    scores = [row["Overall"] for row in rows]
    assert scores == [float(row["Overall"]) for row in plain]
    z = np.array([row["from_meaning"] + row["from_words"] + row["from_rest"] for row in rows])
    assert (2.5 - 1.6 * np.tanh(z / 2)).clip(1, 4) == pytest.approx(scores, abs=1e-3)
    assert np.ptp([row["from_words"] for row in rows]) > 0.1
    assert semtasks.evaluate(PAIRS_DEV, predictions=tmp_path / "p.jsonl").n == len(rows)


def test_only_what_the_head_weighed_is_named(runs, tiny):
    chinese = PAIR | {"text2": "上海马拉松共有38000名选手参加，Xavier Quill 也在其中，历时125分钟。"}
    found = semtasks.load(runs("bi")).predict([PAIR, chinese, PAIR | {"text2": ""}], explain=True)
    assert {"Xavier", "Quill", "38,000"} <= set(found.shared[0])
    assert {"Zanzibar", "Jyvaskyla", "125"} <= set(found.differing[0]) - set(found.shared[0])
    assert (found.sentence1[0], found.sentence2[0]) == (SHARED, SHARED)
    assert (found.shared[1], found.differing[1]) == (["38,000"], ["125"])  # across scripts, words count for nothing
    assert found.iloc[2, 1:].isna().all()
    plain = semtasks.load(tiny(), task="sim").predict([PAIR], explain=True)
    assert (plain.from_words[0], plain.shared[0], plain.sentence1[0]) == (0, [], SHARED)


def test_other_heads_and_ensembles_are_refused(runs, tmp_path):
    for data, heads in ((PAIRS_DEV, ["cross"]), (PAIRS_DEV, ["bi", "bi"]), (QUESTIONS_DEV, ["cloze"])):
        with pytest.raises(InputError, match="a single model with the bi head"):
            semtasks.predict(data, model=list(map(runs, heads)), out=tmp_path / "p.csv", explain=True)
