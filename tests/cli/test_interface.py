"""The command line and the package as a whole."""

import ast
import inspect
import os
import subprocess
import sys
import zipfile

import pytest
from helpers import PAIRS, QUESTIONS, ROOT

import semtasks


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--help"], 0),
        (["train-mc", "--help"], 0),
        (["models"], 0),
        (["predict", "--nonsense"], 2),
        (["train-sim", "--train", QUESTIONS, "--out", "run"], 2),
        (["predict", "absent.csv", "--model", "mbert", "--out", "p.csv"], 2),
        (["evaluate", PAIRS, "--predictions", PAIRS], 0),
        (["data", "check", PAIRS], 0),
        (["runs", ROOT / "tests/stored/runs-1"], 0),
    ],
)
def test_what_needs_no_model_imports_neither_torch_nor_pandas(tmp_path, arguments, status):
    command = [sys.executable, "-X", "importtime", "-m", "semtasks", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == status
    assert "typer" in imported
    assert not imported & {"torch", "pandas", "transformers"}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--epochs", 0], "--epochs '0'"),
        (["--lr", "nan"], "--lr"),
        (["--head", "bi"], "classifier, cloze"),
        (["--head", "cloze", "--siamese"], "--siamese does not apply"),
        (["--markers", "<e>"], "two markers"),
        (["--recipe", "quick"], "best, fast, paper"),
        (["--set", "warmpu=1"], "no setting 'warmpu'"),
        (["--set", "out=x"], "not a setting"),
        (["--column", "label"], "NAME=VALUE"),
        (["--resume", "--overwrite"], "give one of them"),
        (["--dev", PAIRS], "holds article pairs"),
        (["--device", "tpu", "--dev", QUESTIONS.with_name("questions_dev.jsonl")], "--device"),
    ],
)
def test_bad_usage_gets_exit_2_and_one_message(cli, tmp_path, flags, complaint):
    done = cli("train-mc", "--train", QUESTIONS, "--out", tmp_path / "run", *flags)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert complaint in done.err
    assert not (tmp_path / "run").exists()


def test_every_export_exists_and_is_documented():
    for name in semtasks.__all__:
        assert callable(getattr(semtasks, name))
        # A class inherits a docstring from its parent, and a dataclass makes one of its signature.
        assert ast.get_docstring(ast.parse(inspect.getsource(getattr(semtasks, name))).body[0]), name


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT],
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        sources = (path for path in (ROOT / "semtasks").rglob("*.*") if path.suffix != ".pyc")
        assert {path.relative_to(ROOT).as_posix() for path in sources} <= set(wheel.namelist())
    script = (
        "import semtasks; assert 'site' in semtasks.__file__; files = semtasks.data_sample('here');"
        "semtasks.reproduce(profile='cpu', dry_run=True); print(sum(semtasks.data_check(file).n for file in files))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True) == "154\n"
