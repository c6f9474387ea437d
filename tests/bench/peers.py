"""What each peer does in a turn of the benchmark. Only the data comes through semtasks."""

import numpy as np

from semtasks.augment import sentences
from tests.bench.turns import each_call, each_step, read


def _dtype(job):
    import torch

    return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[job.precision]


def trainer(job, turn):
    """The script that a user would write: dynamic padding, fused AdamW, and mixed precision where it is native."""
    import transformers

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

    settings = transformers.TrainingArguments(
        job.folder,
        per_device_train_batch_size=job.batch // job.parts,
        gradient_accumulation_steps=job.parts,
        learning_rate=2e-5,
        optim="adamw_torch_fused",
        save_strategy="no",
        use_cpu=job.device == "cpu",
        bf16=job.precision == "bf16",
        fp16=job.precision == "fp16",
    )
    each_step(turn, transformers.Trainer(model, settings, collator, [encode(record) for record in read(job)]).train)


def cross_encoder(job, turn):
    import torch
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(job.model, max_length=job.length, activation_fn=torch.nn.Identity(), device=job.device)
    model.to(_dtype(job))
    each_call(job, turn, lambda rows: model.predict([p.texts for p in rows], batch_size=job.batch).clip(1, 4).tolist())


def onnx_runtime(job, turn):
    import onnxruntime
    import transformers

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it would slow the next contestant
    session = onnxruntime.InferenceSession(job.graph, options, ["CPUExecutionProvider"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(job.model)

    def scores(rows):
        batch = tokenizer([p.texts for p in rows], truncation=True, max_length=job.length, padding=True)
        return session.run(None, {name: np.array(values) for name, values in batch.items()})[0][:, 0].clip(1, 4)

    def call(rows):
        return [float(score) for at in range(0, len(rows), job.batch) for score in scores(rows[at : at + job.batch])]

    each_call(job, turn, call)


def _sentence_transformer(job):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(job.model, device=job.device).to(_dtype(job))


def encode(job, turn):
    model = _sentence_transformer(job)
    model.max_seq_length = job.length

    def call(pairs):
        texts = [text for pair in pairs for text in pair.texts]
        return model.encode(texts, batch_size=job.batch, normalize_embeddings=True).ravel().tolist()

    each_call(job, turn, call)


def short_pair(job, turn):
    model = _sentence_transformer(job)
    for texts in job.pairs:
        model.encode(list(texts))
        turn.end()


def bert_score(job, turn):
    from bert_score import BERTScorer

    scorer = BERTScorer(job.model, job.layer, device=job.device, batch_size=64)

    def call(rows):
        split = [[piece.strip() for piece in sentences.split(record.article)] for record in rows]
        questions = [record.question for record, pieces in zip(rows, split, strict=True) for _ in pieces]
        scores = iter(scorer.score([piece for pieces in split for piece in pieces], questions)[2].tolist())
        return [" ".join(sorted(pieces, key=lambda _: -next(scores))) for pieces in split]

    each_call(job, turn, call)
