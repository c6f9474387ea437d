"""The data and models that every contestant of the benchmark gets."""

import itertools
from pathlib import Path

from semtasks import registry
from semtasks.data.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.data.writing import write_rows

# Architecture, vocabulary size and positions; all are base-sized, which is their configuration's default.
SHAPES = {"mbert": ("bert", 119_547, 512), "roberta-base": ("roberta", 50_265, 514), "bert": ("bert", 30_522, 512)}


def write_data(folder, data, real, count):
    """Real rows from `data`, or else the samples, with their articles repeated to a real length."""
    pairs = list(DataFile(data / "news/train.csv" if real else SAMPLES / "pairs_train.csv"))
    questions = list(DataFile(data / "recam/task1_standin_train.jsonl" if real else SAMPLES / "questions_train.jsonl"))

    def text(value, number):
        return value if real else " ".join(f"{number}.{copy} {value}" for copy in range(8))

    def spread(records):
        return enumerate(itertools.islice(itertools.cycle(records[:: max(len(records) // count, 1)]), count))

    rows = (
        {"text1": text(p.first.text, n), "text2": text(p.second.text, n), "Overall": 1 + n % 4}
        for n, p in spread(pairs)
    )
    write_rows(folder / "sim.jsonl", (), rows)
    rows = (
        {"article": text(q.article, n), "question": q.question, "options": q.options, "label": n % 5}
        for n, q in spread(questions)
    )
    write_rows(folder / "mc.jsonl", (), rows)


def model(name, folder, kind):
    """`kind` is 'pretrained', or with random weights and no download, 'full-size' or 'tiny'."""
    if kind == "pretrained":
        return registry.lookup(name).checkpoint

    import transformers

    from semtasks.experiments.stand_ins import tiny_model

    architecture, vocabulary, positions = SHAPES[name]
    tiny = tiny_model(folder / f"tiny-{architecture}", architecture)
    if kind == "tiny":
        return str(tiny)
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=vocabulary, max_position_embeddings=positions, pad_token_id=0
    )
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder / name)
    transformers.AutoTokenizer.from_pretrained(tiny).save_pretrained(folder / name)
    return str(folder / name)


def with_head(task, source, folder: Path, length):
    """Save the model with the paper's head, so that we and the peer predict with the same weights."""
    from semtasks.heads import open_head
    from semtasks.runs.folder import RunFolder
    from semtasks.training.commands import choose_settings

    head = open_head(choose_settings(task, None, {"model": source, "max_length": length}), RunFolder(source))
    head.load()
    head.fit(head.encode(DataFile(folder / f"{task}.jsonl").labelled()[:8]))
    head.save(folder / f"{task}-model")
    return str(folder / f"{task}-model")
