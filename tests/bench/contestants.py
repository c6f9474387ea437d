"""What each contestant of the benchmark does in a turn."""

import tempfile

import torch
import transformers
from torch.optim.optimizer import register_optimizer_step_post_hook

import semtasks
from semtasks.augment import sentences
from semtasks.augment.bertscore import Reranker
from semtasks.data.reading import DataFile
from semtasks.encoders import devices
from semtasks.encoders.int8 import quantise
from semtasks.heads import open_head
from semtasks.model.model import Member, Predictor
from semtasks.runs.folder import RunFolder
from semtasks.training.commands import choose_settings


def each_step(turn, train, **known):
    register_optimizer_step_post_hook(lambda *_: turn.end(**known))
    train()


def each_call(job, turn, call, **known):
    records = read(job)[: job.rows]
    call(records[:2])
    turn.end()
    while True:
        turn.end(values=call(records), **known)


def read(job):
    return DataFile(job.data).labelled()


def our_head(job):
    flags = {"model": job.model, "head": job.head, "max_length": job.length}
    return open_head(choose_settings(job.task, None, flags), RunFolder(job.model))


def our_flops(job, records):
    """The matrix products that we really do in a forward pass; the last layer does next to none."""
    head = our_head(job)
    size, inner, layers = (
        getattr(head.configuration, n) for n in ("hidden_size", "intermediate_size", "num_hidden_layers")
    )
    lengths = [len(tokens.ids) for example in head.encode(records) for tokens in example.inputs]
    return sum(2 * n * size * (layers - 1) * (4 * size + 2 * inner + 2 * n) for n in lengths)


def stock_trainer(job, records, **arguments):
    """The script that a user would write: dynamic padding, fused AdamW, and mixed precision on a GPU."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(job.model)
    if job.task == "sim":
        model = transformers.AutoModelForSequenceClassification.from_pretrained(job.model, num_labels=1)
        collator = transformers.DataCollatorWithPadding(tokenizer)
    else:
        model = transformers.AutoModelForMultipleChoice.from_pretrained(job.model)
        collator = transformers.DataCollatorForMultipleChoice(tokenizer)

    def encode(record):
        if job.task == "sim":
            return {**tokenizer(*record.texts, truncation=True, max_length=job.length), "label": record.label}
        prompts = [f"{record.question}<e> {option}</e>" for option in record.options]
        encoded = tokenizer(prompts, [record.article] * 5, truncation="only_second", max_length=job.length)
        return {**encoded, "label": record.label}

    half = devices.half_precision(torch.device(job.device))
    settings = transformers.TrainingArguments(
        job.folder,
        per_device_train_batch_size=job.batch,
        per_device_eval_batch_size=job.batch,
        optim="adamw_torch_fused",
        save_strategy="no",
        use_cpu=job.device == "cpu",
        bf16=half == torch.bfloat16,
        fp16=half == torch.float16,
        **arguments,
    )
    return transformers.Trainer(model, settings, collator, [encode(record) for record in records]), encode


def train_ours(job, turn):
    train, records = semtasks.train_mc if job.task == "mc" else semtasks.train_sim, read(job)
    flags = {"model": job.model, "head": job.head, "max_length": job.length, "batch_size": job.batch, "lr": 2e-5}
    flags |= {"train": job.data, "dev": job.data, "out": tempfile.mkdtemp(dir=job.folder), "device": job.device}
    each_step(turn, lambda: train(**flags), flops=3 * our_flops(job, records) * job.batch / len(records))


def train_peer(job, turn):
    each_step(turn, stock_trainer(job, read(job), learning_rate=2e-5)[0].train)


def predict_ours(job, turn, int8=False):
    head = our_head(job)
    head.load()
    head.to(devices.choose(job.device))
    if int8:
        quantise(head)

    def call(rows):
        predictions = (prediction for _, prediction in Predictor([Member(head)], job.batch).run(rows, len(rows)))
        return [value for p in predictions for value in p.probabilities or [p.value]]

    each_call(job, turn, call, **({} if int8 else {"flops": our_flops(job, read(job)[: job.rows])}))


def predict_int8(job, turn):
    predict_ours(job, turn, int8=True)


def predict_peer(job, turn):
    if job.task == "mc":
        trainer, encode = stock_trainer(job, read(job)[:1])

        def call(rows):
            return torch.tensor(trainer.predict(list(map(encode, rows))).predictions).softmax(1).flatten().tolist()
    else:
        from sentence_transformers import CrossEncoder

        model = CrossEncoder(job.model, max_length=job.length, activation_fn=torch.nn.Identity(), device=job.device)

        def call(rows):
            with devices.autocast(torch.device(job.device)):
                return model.predict([pair.texts for pair in rows], batch_size=job.batch).clip(1, 4).tolist()

    each_call(job, turn, call)


def rerank_ours(job, turn):
    reranker = Reranker(job.model, devices.choose(job.device), job.layer)
    each_call(job, turn, lambda rows: [record.article for record in reranker.rerank(rows)])


def rerank_peer(job, turn):
    from bert_score import BERTScorer

    scorer = BERTScorer(job.model, job.layer, device=job.device, batch_size=64)

    def call(rows):
        split = [[piece.strip() for piece in sentences.split(record.article)] for record in rows]
        questions = [record.question for record, pieces in zip(rows, split, strict=True) for _ in pieces]
        scores = iter(scorer.score([piece for pieces in split for piece in pieces], questions)[2].tolist())
        return [" ".join(sorted(pieces, key=lambda _: -next(scores))) for pieces in split]

    each_call(job, turn, call)


def quality_ours(job, turn):
    """The whole call: reading, loading, training, scoring dev and saving."""
    turn.end()
    while True:
        out = tempfile.mkdtemp(dir=job.folder)
        run = semtasks.train_sim(train=job.train, dev=job.dev, out=out, device=job.device, **job.settings)
        turn.end(pearson=run.score)


def matrix_rate(job, turn):
    dtype = devices.half_precision(torch.device(job.device)) or torch.float32
    size, products = (2048 if job.device == "cpu" else 8192), 8
    matrix = torch.randn(size, size, dtype=dtype, device=job.device)
    product = torch.empty_like(matrix)
    while True:
        for _ in range(products):
            torch.mm(matrix, matrix, out=product)
        turn.end(flops=products * 2 * size**3)
