"""An exported head as one ONNX file, which is run against the head before it is kept."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from semtasks.data.records import Article, Pair, Question, Record
from semtasks.data.records.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.pooling import Pooling
from semtasks.errors import InputError, first_line
from semtasks.heads.base import Exported, Head
from semtasks.heads.bi import BiHead

_TOLERANCE = 1e-3


class _Graph(nn.Module):
    def __init__(self, model: nn.Module, names: Sequence[str], gives: str) -> None:
        super().__init__()
        self.model, self.names, self.gives = model, names, gives

    def forward(self, *columns: Tensor) -> Tensor:
        inputs = dict(zip(self.names, columns, strict=True))
        if self.gives == "vectors":
            return self.model(inputs)["sentence_embedding"]
        if self.gives == "scores":
            return self.model(**inputs).logits[:, 0]
        rows = {name: values.flatten(0, 1) for name, values in inputs.items()}
        if type(self.model).__name__.endswith("MultipleChoice"):  # as questions of one option each
            rows = {name: values[:, None] for name, values in rows.items()}
        return self.model(**rows).logits.reshape(columns[0].shape[:2])


def write(head: Head, folder: Path) -> Exported:
    import onnxruntime

    records = _samples(head)
    pooling: Pooling | None = getattr(head, "pooling", None)
    if pooling:
        wanted = cast(BiHead, head).embed([cast(Pair, record).first for record in records], 32, lambda _: None).numpy()
    else:
        wanted = np.stack(head.predict(records, 32, lambda _: None))
    with TemporaryDirectory() as stock, quiet(), warnings.catch_warnings():
        # What these warn of is ruled out below, where the graph is run on other shapes.
        warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)
        warnings.filterwarnings("ignore", "Exporting aten::index operator")
        warnings.filterwarnings("ignore", "You are using the legacy TorchScript|The feature will be removed")
        exported, model = head.export(Path(stock)), cast(nn.Module, head.encoder.model)
        if pooling:
            from sentence_transformers import SentenceTransformer

            model = SentenceTransformer(stock, device="cpu", model_kwargs={"attn_implementation": "eager"})
            exported = replace(exported, text=pooling.prompt.replace("{", "{{").replace("}", "}}") + exported.text)
            exported.left_behind.extend(["Text is to be put in lower case first."] * pooling.lower_case)
        else:
            head.encoder.model.set_attn_implementation("eager")
        head.vocabulary.tokenizer.save_pretrained(folder)
        # It is traced on other shapes than it is checked on, to show that none has become a constant.
        example, checked = (_tokens(head, exported, some, pooling) for some in (records[:2], records))
        axes = ["questions", "options", "tokens"] if exported.gives == "logits" else ["rows", "tokens"]
        shapes = {name: dict(enumerate(axes)) for name in example} | {exported.gives: dict(enumerate(axes[:-1]))}
        try:
            torch.onnx.export(
                _Graph(model, list(example), exported.gives).eval(),
                tuple(map(torch.from_numpy, example.values())),
                str(folder / "model.onnx"),
                input_names=list(example),
                output_names=[exported.gives],
                dynamic_axes=shapes,
                dynamo=False,  # deprecated, so the `export` extra bounds torch
            )
            found = onnxruntime.InferenceSession(folder / "model.onnx").run(None, checked)[0]
        except Exception as error:  # the exporter and the runtime share no class of exception
            if isinstance(error, OSError):
                raise
            raise InputError(f"{head.settings.model} can't be exported as onnx: {first_line(error)}") from error
    scale = head.settings.score_scale
    if exported.gives == "logits":
        found = torch.from_numpy(found).softmax(1).numpy()
    elif exported.gives == "scores":
        found = found.clip(*sorted((scale.far, scale.close)))[:, None] / abs(scale.far - scale.close)
        wanted = wanted / abs(scale.far - scale.close)
    if not (gap := np.abs(found - wanted).max()) <= _TOLERANCE:
        raise InputError(f"{head.settings.model} can't be exported as onnx: its numbers would be off by {gap:.2g}")
    return exported


def _samples(head: Head) -> list[Record]:
    """Of several lengths. Where the head would cut an article otherwise than a tokenizer does, short enough to fit."""
    records = list(itertools.islice(DataFile(SAMPLES / "questions_dev.jsonl"), 3))
    if head.settings.task == "mc":
        return [replace(cast(Question, r), question="@placeholder", options=("a", "few", "options")) for r in records]
    pairs = cast(list[Pair], list(itertools.islice(DataFile(SAMPLES / "pairs_dev.csv"), 3)))
    if getattr(head.settings, "tail", 0):
        return [Pair("", Article("a " * count + "b"), Article("c")) for count in range(3)]
    return [*pairs[:2], replace(pairs[2], first=replace(pairs[2].first, text=pairs[2].first.text * 20))]


def _tokens(
    head: Head, exported: Exported, records: Sequence[Record], pooling: Pooling | None
) -> dict[str, np.ndarray]:
    """As the folder's README.md makes them."""
    tokenizer, text = head.vocabulary.tokenizer, exported.text.format
    if exported.gives == "logits":
        questions = cast(Sequence[Question], records)
        rows = [(text(question=q.question, option=option), q.article) for q in questions for option in q.options]
        tokens = tokenizer(rows, truncation="only_second", padding=True)
        return {name: np.array(values).reshape(len(records), -1, len(values[0])) for name, values in tokens.items()}
    pairs = [
        [text(title=side.title, text=side.text).strip() for side in (pair.first, pair.second)]
        for pair in cast(Sequence[Pair], records)
    ]
    texts = [first.lower() if pooling.lower_case else first for first, _ in pairs] if pooling else pairs
    return {name: np.array(values) for name, values in tokenizer(texts, truncation=True, padding=True).items()}
