"""The data and models that every contestant of the benchmark gets."""

import itertools
import json
import random

import semtasks
from semtasks import registry
from semtasks.data.records.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.data.writing import write_rows

# Each architecture, and how its configuration differs from the default, which is base-sized.
_GRANITE = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 12, "hidden_activation": "silu"}
SHAPES = {
    "mbert": ("bert", {"vocab_size": 119_547}),
    "roberta-base": ("roberta", {"vocab_size": 50_265, "max_position_embeddings": 514}),
    "bert": ("bert", {"vocab_size": 30_522}),
    "granite-r2": ("modernbert", {"vocab_size": 180_000} | _GRANITE),
    "granite-multilingual": ("xlm-roberta", {"vocab_size": 250_002, "hidden_size": 384, "num_hidden_layers": 6}),
}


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


def short_pairs(folder, count):
    """The first 5 to 20 words of two articles, so that no text comes twice and the lengths keep changing."""
    pairs, generator = list(DataFile(folder / "sim.jsonl")), random.Random(0)
    return [
        [f"{number} " + " ".join(text.split()[: generator.randint(5, 20)])[:160] for text in pair.texts]
        for number, pair in enumerate(itertools.islice(itertools.cycle(pairs), count))
    ]


def model(name, folder, kind):
    """`kind` is 'pretrained', or with random weights and no download, 'full-size' or 'tiny'."""
    if kind == "pretrained":
        return registry.lookup(name).checkpoint

    import transformers

    from semtasks.experiments.stand_ins import tiny_model

    architecture, shape = SHAPES[name]
    tiny = tiny_model(folder / f"tiny-{architecture}", architecture)
    if kind == "tiny":
        return str(tiny)
    config = transformers.AutoConfig.for_model(architecture, pad_token_id=0, **shape)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder / name)
    transformers.AutoTokenizer.from_pretrained(tiny).save_pretrained(folder / name)
    return str(folder / name)


def run(name, folder, kind, **settings):
    """A run of one step on a few pairs, so that we and the peer predict with the same weights."""
    write_rows(folder / "few.jsonl", (), map(json.loads, (folder / "sim.jsonl").read_text("utf-8").split("\n")[:4]))
    files = {"train": folder / "few.jsonl", "dev": folder / "few.jsonl", "out": folder / f"run-{name}"}
    quick = {"epochs": 1, "max_length": 32, "train_layers": 0, "resume": True}
    return str(semtasks.train_sim(model=model(name, folder, kind), **files, **quick, **settings).path)


def onnx_graphs(source, folder):
    """The model for ONNX Runtime in float32 and in dynamic int8, each as exported and with its own fusions."""
    import onnx
    import torch
    import transformers
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    stock = transformers.AutoModelForSequenceClassification.from_pretrained(source, attn_implementation="eager")
    names = ["input_ids", "attention_mask", "token_type_ids"]

    class Plain(torch.nn.Module):
        """With the mask in the form that ONNX Runtime's attention fusion looks for."""

        def __init__(self):
            super().__init__()
            self.stock = stock

        def forward(self, ids, mask, types):
            additive = (1.0 - mask[:, None, None, :].float()) * -10000.0
            return self.stock(ids, additive, types).logits

    example = torch.ones(2, 8, dtype=torch.long)
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    graphs = {"fp32": [str(folder / "exported.onnx"), str(folder / "fused.onnx")]}
    torch.onnx.export(
        Plain().eval(), (example,) * 3, graphs["fp32"][0], input_names=names, dynamic_axes=axes, dynamo=False
    )
    fused = optimize_model(graphs["fp32"][0], "bert", stock.config.num_attention_heads, stock.config.hidden_size)
    fused.save_model_to_file(graphs["fp32"][1])
    graphs["int8"] = [path.replace(".onnx", "-int8.onnx") for path in graphs["fp32"]]
    for path, quantised in zip(graphs["fp32"], graphs["int8"], strict=True):
        quantize_dynamic(path, quantised, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    return graphs


def machine():
    import torch

    from semtasks.encoders.runtime import Runtime, choose_device

    runtime, features = Runtime.choose(choose_device("auto"), "auto"), torch.cpu.get_capabilities()
    notable = [
        name
        for name in ("avx2", "avx512_f", "avx512_vnni", "avx_vnni", "avx512_bf16", "amx_bf16")
        if features.get(name)
    ]
    name = f"{features.get('cpu_name')} ({', '.join(notable)}), {torch.get_num_threads()} thread(s)"
    words = f"{name if runtime.device.type == 'cpu' else runtime.where}; torch {torch.__version__}"
    return words, {"device": runtime.device.type, "precision": runtime.precision, "threads": torch.get_num_threads()}
