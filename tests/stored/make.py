"""Store what this release writes: `python -m tests.stored.make`. Run once for each new format, and never again."""

import contextlib
import signal
import tempfile
from pathlib import Path

import transformers
from torch.optim.optimizer import register_optimizer_step_post_hook

import semtasks
from semtasks.experiments.stand_ins import tiny_model
from semtasks.run.record import FORMAT_VERSION

COMMON = {"model": "base", "epochs": 2, "batch_size": 8, "lr": 1e-2, "max_length": 96, "dropout": 0.0}
COMMON["adam_epsilon"] = 1e-4  # so that rounding on another machine is not amplified
RUNS = {
    "classifier": {"siamese": True, "rerank": True, "rerank_model": "base"},
    "cloze": {"features": True, "answer_prior": True, "frequency_weight": 1.4},
    "cross": {"scale": "4:1", "tail": 8},
    "bi": {"features": True, "centre": True, "topics": True, "overall_weight": 0.75},
}


def train(head, out, **more):
    mc = head in ("classifier", "cloze")
    files = {part: f"data/questions_{part}.jsonl" if mc else f"data/pairs_{part}.csv" for part in ("train", "dev")}
    return (semtasks.train_mc if mc else semtasks.train_sim)(
        head=head, out=out, **files, **COMMON, **RUNS[head], precision="fp32", **more
    )


def save_base_model():
    with tempfile.TemporaryDirectory() as scratch:
        tiny = tiny_model(Path(scratch, "tiny"), "bert")
        config = transformers.AutoConfig.from_pretrained(
            tiny, hidden_size=8, intermediate_size=8, max_position_embeddings=96
        )
        transformers.AutoModelForMaskedLM.from_config(config).save_pretrained("base")
        transformers.AutoTokenizer.from_pretrained(tiny).save_pretrained("base")


if __name__ == "__main__":
    folder = Path(__file__).parent / f"runs-{FORMAT_VERSION}"
    folder.mkdir()
    with contextlib.chdir(folder):
        semtasks.data_sample(out="data")
        save_base_model()
        for head in RUNS:
            train(head, head)
        register_optimizer_step_post_hook(lambda *_: signal.raise_signal(signal.SIGINT))
        with contextlib.suppress(KeyboardInterrupt):
            train("cross", "unfinished")
        for lock in Path().glob("*/.lock"):
            lock.unlink()
