"""More of what release 1 did, for the tests that hold later releases to it.

It runs only on release 1's code, from this folder: `PYTHONPATH=CHECKOUT_OF_RELEASE_1 python make_release_1.py`.
"""

import contextlib
import json
import shutil
import signal
import sys
from pathlib import Path

from torch.optim import AdamW
from torch.optim.optimizer import register_optimizer_step_post_hook

import semtasks

HERE = Path(__file__).parent
COMMON = {"epochs": 2, "batch_size": 8, "lr": 1e-2, "max_length": 96, "adam_epsilon": 1e-4}
QUESTIONS = {"train": "data/questions_train.jsonl", "dev": "data/questions_dev.jsonl"}
PAIRS = {"train": "data/pairs_train.csv", "dev": "data/pairs_dev.csv"}
# Frozen layers with dropout; and a sentence encoder whose max pooling, Dense layer and prompt release 1 ignored.
JOBS = {
    "frozen": ("train_mc", {"model": "base", "head": "cloze", "features": True, "train_layers": 1} | QUESTIONS),
    "pooled": ("train_sim", {"model": "sentence", "head": "bi", "centre": True} | PAIRS),
}


def train(name, out, **more):
    function, arguments = JOBS[name]
    return getattr(semtasks, function)(out=out, **COMMON, **arguments, **more)


def save_sentence_encoder():
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

    modules = [Transformer("base"), Pooling(8, "max"), Dense(8, 6)]
    model = SentenceTransformer(modules=modules, prompts={"news": "the news: "}, default_prompt_name="news")
    model.save("sentence", create_model_card=False)


def run_folders():
    """The folder that `reproduce` gives each run of its plan, on data files of one fixed name."""
    from semtasks.reproduction import plan, runner

    names = {}
    for profile in map(plan.Profile.load, ("paper", "smoke")):
        for table in plan.Plan.load().tables:
            for row in table.rows:
                settings = plan.run_specs(table, row, profile, 2)[1].settings
                digest = runner._digest(settings.model_dump(exclude_defaults=True), ["train.jsonl"])
                names[f"{profile.name}, {table.name}, {row.label}"] = f"{settings.task}-{settings.model}-{digest}"
    return names


if __name__ == "__main__":
    sys.path.insert(0, str(HERE.parent))
    from interface import describe_interface

    folder = HERE / "release-1"
    folder.mkdir()
    with contextlib.chdir(folder):
        Path("interface.json").write_text(json.dumps(describe_interface(), indent=1) + "\n")
        Path("reproduce.json").write_text(json.dumps(run_folders(), indent=1) + "\n")
        for name in ("base", "data"):
            shutil.copytree(HERE / "runs-1" / name, name)
        save_sentence_encoder()
        for name in JOBS:
            train(name, name)
        register_optimizer_step_post_hook(lambda by, *_: isinstance(by, AdamW) and signal.raise_signal(signal.SIGINT))
        for name in JOBS:
            with contextlib.suppress(KeyboardInterrupt):
                train(name, f"{name}-unfinished")
        for name in ("base", "data"):
            shutil.rmtree(name)
        for lock in Path().glob("*/.lock"):
            lock.unlink()
