import json
import shutil
import subprocess

import pytest
import torch
from helpers import PAIRS, PAIRS_DEV, QUESTIONS, QUESTIONS_DEV, read, rows_of, save, serve
from safetensors.torch import load_file
from scipy import stats

import semtasks
from semtasks import InputError, SemtasksError
from semtasks.data import fetching
from semtasks.experiments import scoring
from semtasks.experiments.datasets import Datasets
from semtasks.experiments.jobs import Job
from semtasks.experiments.plan import Plan, Profile, run_specs
from semtasks.experiments.tables import Cell, Table
from semtasks.run.folder import RunFolder
from semtasks.training.corpus import Sources


def test_the_smoke_profile_fills_every_cell_and_trains_nothing_twice(cli, tmp_path):
    command = ["reproduce", "--profile", "smoke", "--out", tmp_path]
    listed = cli(*command, "--dry-run").out.splitlines()
    assert not (tmp_path / "smoke").exists()
    done = cli(*command)
    assert done.status == 0, done.err
    cells = rows_of(tmp_path / "smoke" / "tables.csv")
    assert len(cells) == 14 + 14 + 4 + 12 + 4 + 5 + 5 + 2 + 2
    assert all(cell["ours"] and cell["paper"] and "meaningless" in cell["profile"] for cell in cells)
    # Subtask 1: 6, and 4 more markers; subtask 2: 7; pairs: 6; our recipes: 4.
    assert len(listed) == 27
    assert done.err.count("Training ") <= 27  # here both subtasks have the same rows, which makes more runs identical
    listed = {run["path"]: run for run in semtasks.runs(tmp_path)}
    assert {str(tmp_path / "smoke" / cell["run"]) for cell in cells} == set(listed)
    for name in ("tables.md", "tables.tex"):
        text = (tmp_path / "smoke" / name).read_text()
        assert "meaningless" in text and "unconfirmed" in text and "87.69" in text
    assert (tmp_path / "smoke" / "tables.png").read_bytes().startswith(b"\x89PNG")
    again = cli(*command)
    assert "Training " not in again.err
    assert again.out == done.out


def test_a_failed_cell_is_marked_and_the_rest_goes_on(cli, tiny, tmp_path):
    profile = tmp_path / "mine.toml"
    profile.write_text(
        f'description = "a test"\n[settings.mc-paper]\nmodel = "{tiny()}"\nrerank_model = "./absent"\nepochs = 1\n'
        'limit = 8\n[translation]\nmodel = "./absent"'
    )
    data = [f"--data=task1-{name}={path}" for name, path in (("train", QUESTIONS), ("dev", QUESTIONS_DEV))]
    done = cli("reproduce", "--profile", profile, "--only", "mc-3", "--seeds", 2, "--out", tmp_path, *data,
               "--data-dir", tmp_path / "data")  # fmt: skip
    assert done.status == 1
    cells = rows_of(tmp_path / "mine" / "tables.csv")
    assert all("could not download" in cell["not_run"] for cell in cells if cell["column"] == "Trial")
    dev = {cell["system"]: cell for cell in cells if cell["column"] == "Dev"}
    assert [name for name, cell in dev.items() if "absent" in cell["not_run"]] == [
        "With sentence ranking",
        "With back translation",
    ]
    assert (dev["Final system"]["seeds"], bool(dev["Final system"]["sd"])) == ("2", True)
    assert "±" in done.out and "supplied in place of the official" in done.out


OWN_TABLE = "[[tables]]\nname = 'mine'\ntask = 'sim'\ntrain = 'news-train'\ncolumns = { Test = 'news-test' }\n"


def test_a_profile_adds_a_table_and_chooses_the_rows_to_run(tmp_path):
    (tmp_path / "p.toml").write_text(
        'description = "a test"\nstand_ins = true\ndefault = ["mine:lr=0.01", "mine:lr=0.001"]\n'
        f"[settings.sim-paper]\nmax_length = 32\nepochs = 1\n{OWN_TABLE}grid = {{ lr = [0.001, 0.01, 0.1] }}"
    )
    how = {"profile": tmp_path / "p.toml", "out": tmp_path, "keep_weights": "none"}
    assert ["lr=0.01" in line for line in semtasks.reproduce(dry_run=True, **how).text.splitlines()] == [True, False]
    assert semtasks.reproduce(**how).not_run == 0
    *ran, left = rows_of(tmp_path / "p/tables.csv")
    assert "best" in {cell["verdict"] for cell in ran} and "not asked for" in left["not_run"]
    assert not list(tmp_path.glob("p/runs/*/model"))
    for number, run in enumerate(list(tmp_path.glob("p/runs/*"))):
        run.rename(run.with_name(f"renamed{number}"))
    estimate = semtasks.reproduce(only="mine", estimate=True, **how).text
    assert estimate.count("finished") == 2 and "1 run(s) will take" in estimate


WARM = (
    'description = "a test"\nstand_ins = true\n[settings.mc-paper]\nmax_length = 96\nepochs = 2\n'
    "[warm_start.mc-paper]\ntrain = 'task1-train'\nrows_after = 10\nsettings = { epochs = 1, lr = 0.01 }\n"
    "[[tables]]\nname = 'mine'\ntask = 'mc'\ntrain = 'task1-train'\ncolumns = { Dev = 'task1-dev' }\nrows = [\n"
    "{ label = 'plain', settings = { markers = 'none', lr = 1e-12 } },\n"
    "{ label = 'translated', settings = { epochs = 1 }, backtranslate = true, control = 'plain' }]"
)


def test_rows_go_on_from_one_warm_start_with_questions_that_it_has_not_seen(tmp_path, monkeypatch):
    (tmp_path / "p.toml").write_text(WARM)
    dev = save(tmp_path / "dev.jsonl", rows_of(QUESTIONS_DEV) + rows_of(QUESTIONS))
    how = {"profile": tmp_path / "p.toml", "only": "mine", "data": {"task1-dev": dev}}
    listed = semtasks.reproduce(dry_run=True, out=tmp_path, **how).text.splitlines()
    assert [("the warm start," in line, "from the warm" in line) for line in listed] == [(1, 0), (0, 1), (0, 1)]
    assert "3 run(s) will take" in semtasks.reproduce(estimate=True, out=tmp_path, **how).text
    assert semtasks.reproduce(out=tmp_path, **how).not_run == 0
    cells = rows_of(tmp_path / "p/tables.csv")
    plain, translated = (RunFolder(tmp_path / "p" / cell["run"]) for cell in cells)
    start = RunFolder(plain.record().settings.model)
    assert translated.record().settings.model == str(start.path) and start.record().settings.markers == "<e> </e>"
    before, after = (load_file(run.model / "model.safetensors") for run in (start, plain))
    torch.testing.assert_close(after, before)  # at its rate, the row has hardly moved
    assert len(rows_of(plain.losses)) == 2 and translated.record().data["train"].rows == 2 * 7
    first, second = ({q.question for q in read(run.record().data["train"].files[0])} for run in (start, plain))
    assert (len(first), len(second), first & second) == (len(rows_of(QUESTIONS)) - 10, 10, set())
    assert int(cells[0]["left_out"]) == start.record().data["train"].rows + 7
    assert float(cells[1]["difference"]) == pytest.approx(float(cells[1]["ours"]) - float(cells[0]["ours"]))
    monkeypatch.chdir(tmp_path)
    assert semtasks.reproduce(estimate=True, out=".", **how).text.count("finished") == 3


def test_a_failed_warm_start_is_named_as_the_cause(tmp_path):
    (tmp_path / "p.toml").write_text(WARM.replace("lr = 0.01", "max_length = 9999"))
    results = semtasks.reproduce(profile=tmp_path / "p.toml", only="mine", out=tmp_path)
    assert results.not_run == 2 and "its warm start failed" in results.text and "is beyond" in results.text


def test_each_row_is_compared_with_its_control(tmp_path):
    """Of 100 questions, a system answers the first so many right."""
    gold = save(tmp_path / "gold.jsonl", [rows_of(QUESTIONS)[0] | {"id": n, "label": 0} for n in range(100)])

    def cell(right, control=None):
        job = Job(tmp_path / str(right), "", None, Sources([]))
        job.path.mkdir()
        save(job.predictions(gold), [{"id": n, "prediction": int(n >= right)} for n in range(100)])
        return Cell(str(right), "Dev", "", "", "", seeds=[[job]], gold=gold, control=control, scores=[right])

    cells = [cell(50), cell(70, "50"), cell(52, "50"), cell(55, "70"), cell(1, "not run")]
    scoring.compare(Table("", "", "", "mc", [[one] for one in cells], percent=True))
    assert [one.verdict for one in cells] == ["", "better", "undecided", "worse", ""]
    assert [one.difference.value for one in cells[1:4]] == pytest.approx([20, 2, -15])
    assert cells[1].difference.ci95 == pytest.approx(stats.binom.interval(0.95, 100, 0.2), abs=1)


def test_the_cpu_profile_runs_all_of_table_3_from_one_warm_start_for_equal_steps():
    profile = Profile.load("cpu")
    rows = Plan.load().including(profile.tables).select(profile.default)
    runs = {row.label: run_specs(table, row, profile, 1)[0] for table, row in rows if table.name == "mc-3"}
    assert list(runs) == [row.label for _, row in Plan.load().select(["mc-3"])]
    (start,) = {run.start for run in runs.values()}
    assert start.settings.markers == "<e> </e>"
    assert len({run.settings.limit * run.settings.epochs * (1 + run.backtranslate) for run in runs.values()}) == 1
    assert not Profile.load("paper").warm_start


def test_the_first_papers_grid_is_a_plan_that_runs_only_on_request():
    def listed(only):
        return semtasks.reproduce(profile="paper", only=only, dry_run=True).text.splitlines()

    assert len(listed("mc-2")) == 2 * 2 * 5
    assert not [line for line in listed("mc") if "mc-2" in line]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("default = ['sim-3:BART']", "in default, sim-3: the row 'BART' is not one of BERT"),
        (OWN_TABLE + "grid = { rl = [1] }", "in the table mine, row 'rl=1': there is no setting 'rl'"),
        (OWN_TABLE.replace("news-test", "task1-dev") + "grid = { lr = [1] }", "'task1-dev' is not one of news-train"),
        (OWN_TABLE, "needs a grid or rows"),
        ("[settings.mc_paper]\nepochs = 1", "'mc_paper' is not one of mc-paper, mc-fast"),
        ("[settings.sim-fast]\nepoch = 1", r"in \[settings.sim-fast\], there is no setting 'epoch'"),
        ("[warm_start.mc-paper]\ntrain = 'news-train'\nrows_after = 1", "'news-train' is not one of task1-train"),
        ("[warm_start.mc]\ntrain = 'task1-train'\nrows_after = 1", "'mc' is not one of mc-paper"),
        (OWN_TABLE + "rows = [{ label = 'a', control = 'b' }]", "`control` needs the label of a row"),
        ("[rows]\ntrian = 10", "'trian' is not one of train"),
        ("[rows]\ntrain = 0", "rows.train"),
        ("[translation]\nbackent = 'local'", "translation.backent"),
    ],
)
def test_a_mistyped_key_in_a_profile_is_refused_whatever_tables_are_asked_for(tmp_path, content, complaint):
    (tmp_path / "mine.toml").write_text(f'description = "a test"\n{content}')
    with pytest.raises(InputError, match=f"mine.toml.*{complaint}"):
        semtasks.reproduce(profile=tmp_path / "mine.toml", only="mc-3", dry_run=True)


def test_official_files_are_joined(tmp_path):
    for name in ("recam", "news"):
        (tmp_path / name).mkdir()
    questions, pairs = rows_of(QUESTIONS)[:2], rows_of(PAIRS)[:2]
    save(
        tmp_path / "recam/Task_1_test.jsonl",
        [row | {"id": n, "label": None} for n, row in enumerate(questions)],
    )
    (tmp_path / "recam/subtask1_answers.csv").write_text("1,4\n0,2\n")
    save(tmp_path / "news/final_evaluation_data.csv", [{"pair_id": p["pair_id"], "Overall": 2} for p in pairs])
    save(
        tmp_path / "news/mid_test_data.csv",
        [{"pair_id": p["pair_id"], "text1": "", "text2": "b"} for p in pairs * 2],
    )
    datasets = Datasets(Plan.load(), Profile.load("paper"), {}, tmp_path, tmp_path / "out")
    assert [q.label for q in read(datasets.file("task1-test"))] == [2, 4]
    assert [(p.texts, p.label) for p in read(datasets.file("news-test"))] == [(("", "b"), 2)] * 2


@pytest.mark.parametrize(
    ("profile", "supplied", "backend"),
    [("paper", {}, "google"), ("paper", {"task1-train": QUESTIONS}, "local"), ("cpu", {}, "apertium")],
)
def test_only_the_paper_profile_names_google_and_only_for_the_official_data(
    tmp_path, monkeypatch, profile, supplied, backend
):
    asked = []

    def translate(source, out, **how):
        asked.append(how["backend"])
        shutil.copy(source, out)

    monkeypatch.setattr("semtasks.augment.backtranslate_file.augment_backtranslate", translate)
    (tmp_path / "recam").mkdir()
    shutil.copy(QUESTIONS, tmp_path / "recam/Task_1_train.jsonl")
    Datasets(Plan.load(), Profile.load(profile), supplied, tmp_path, tmp_path / "out").backtranslated("task1-train")
    assert asked == [backend]


def test_rows_that_were_trained_on_are_not_scored(tmp_path):
    (tmp_path / "p.toml").write_text(
        f'description = "a test"\nstand_ins = true\n[settings.sim-paper]\nmax_length = 32\nepochs = 1\n{OWN_TABLE}'
        "dev = 'news-test'\nrows = [{ label = 'kept' }, { label = 'first', epoch = 1 }]"
    )
    how = {"profile": tmp_path / "p.toml", "only": "mine", "out": tmp_path}
    test = save(tmp_path / "t.csv", rows_of(PAIRS_DEV) + rows_of(PAIRS)[:2])
    text = semtasks.reproduce(data={"news-train": PAIRS, "news-test": test}, **how).text
    assert "2 row(s) that were trained on are left out" in text
    for cell in rows_of(tmp_path / "p/tables.csv"):
        clean = semtasks.evaluate(PAIRS_DEV, model=tmp_path / "p" / cell["run"]).score
        assert (float(cell["ours"]), cell["left_out"]) == (pytest.approx(clean, abs=1e-4), "2")
    refused = semtasks.reproduce(data={"news-train": PAIRS, "news-test": PAIRS}, **how)
    assert refused.not_run == 2 and "every row of news-test is trained on" in refused.text


@pytest.fixture
def pinned(tmp_path, monkeypatch):
    """Two files, with the blob ids that git itself gives them."""
    files = {"/owner/repo/abc/dir/a.csv": b"first\n", "/owner/repo/abc/b.csv": b"second\n" * 1000}
    lines = ["[[news]]", 'repository = "owner/repo"', 'commit = "abc"', "[news.files]"]
    for path, content in files.items():
        blob = subprocess.check_output(["git", "hash-object", "--stdin"], input=content).decode().strip()
        lines.append(f'{json.dumps(path.split("abc/")[1])} = "{blob}"')
    (tmp_path / "sources.toml").write_text("\n".join(lines))
    monkeypatch.setattr(fetching, "SOURCES", tmp_path / "sources.toml")
    return files


def test_fetch_verifies_and_skips_what_it_has(pinned, tmp_path):
    asked = []
    with serve(lambda path, _: asked.append(path) or (200, pinned[path])) as url:
        for _ in range(2):
            paths = semtasks.data_fetch("news", out=tmp_path, url=url)
        assert [path.read_bytes() for path in paths] == list(pinned.values())
        assert asked == list(pinned)
        paths[0].write_text("mine")
        with pytest.raises(InputError, match="not the official file"):
            semtasks.data_fetch("news", out=tmp_path, url=url)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, b"other"), "blob id"),
        ((404, b""), "HTTP 404"),
        ((200, b"sec", {"Content-Length": 7000}), "connection broke"),
    ],
)
def test_a_failed_download_keeps_no_partial_file_and_says_what_to_put_where(pinned, tmp_path, reply, cause):
    with (
        serve(lambda path, _: (200, pinned[path]) if "a.csv" in path else reply) as url,
        pytest.raises(SemtasksError, match=rf"(?s){cause}.*owner/repo/abc/b.csv\s+as .*news/b.csv"),
    ):
        semtasks.data_fetch("news", out=tmp_path, url=url)
    assert [path.name for path in (tmp_path / "news").iterdir()] == ["a.csv"]
