"""`export`: a run as a folder that other libraries load, with the head folded into it."""

import json
import re
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from semtasks import console
from semtasks.data.options import PathName, check_choice
from semtasks.data.writing import atomic, check_creatable
from semtasks.errors import InputError, SemtasksError
from semtasks.heads import head_class
from semtasks.model.loading import name_of, open_model
from semtasks.model.model import Model
from semtasks.run.folder import RunFolder

if TYPE_CHECKING:
    from semtasks.heads.base import Exported, Head

FORMATS = ("sentence-transformers", "onnx")


def export(run: PathName | Model, *, format: str, out: PathName) -> Path:
    """Write the folder `out`, for sentence-transformers or ONNX Runtime. Its README.md says how to use it."""
    check_choice("`format`", format, FORMATS)
    if not (stored := RunFolder.named(run := name_of(run))):
        raise InputError(f"{run} is not a run; give a folder that training wrote, or news")
    target, member, terms = Path(out), open_model(run).members[0], stored.record().terms
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{out} exists and is not an empty folder; choose another `out`")
    check_creatable(target.resolve().parent)
    name = member.settings.head
    if format not in (offered := head_class(name).export_formats):
        remedy = f'give `format="{offered[0]}"`' if offered else "use it through semtasks.load"
        raise InputError(f"the {name} head can't be exported as {format}, which has no model like it; {remedy}")
    if format == "onnx" and not all(map(find_spec, ("onnx", "onnxruntime", "sentence_transformers"))):
        raise SemtasksError("exporting as onnx needs more packages: pip install 'semtasks[export]'")

    import torch

    from semtasks.encoders.runtime import Runtime
    from semtasks.heads.base import open_head
    from semtasks.model import onnx_graph

    head = open_head(member.settings, member.source)
    head.load(Runtime(torch.device("cpu")))
    if not head.restored:
        raise stored.damage("its head's weights are missing or do not match its run.json")
    head.vocabulary.tokenizer.model_max_length = head.settings.max_length
    with atomic(target) as folder, torch.no_grad():
        folder.mkdir()
        exported = onnx_graph.write(head, folder) if format == "onnx" else head.export(folder)
        _read_as_semtasks_does(head, folder)
        (folder / "README.md").write_text(_instructions(member.name, format, exported, terms), "utf-8")
    for sentence in filter(None, [*exported.left_behind, terms]):
        console.warn(sentence)
    return target


def _read_as_semtasks_does(head: "Head", folder: Path) -> None:
    """Make the saved tokenizer read any line end as one kind, and drop the blanks around an article."""
    from tokenizers import Regex, Tokenizer, normalizers

    steps: list[normalizers.Normalizer] = [normalizers.Replace(Regex("\r\n?"), "\n")]
    if head.settings.task == "sim":  # an option's markers cut its text into parts, whose blanks count
        prompt = getattr(getattr(head, "pooling", None), "prompt", "")
        steps += [normalizers.Replace(Regex(rf"\A{re.escape(prompt)}\s+"), prompt), normalizers.Strip(left=False)]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.normalizer = normalizers.Sequence([*steps, *filter(None, [tokenizer.normalizer])])
    tokenizer.save(str(folder / "tokenizer.json"))
    # An architecture's own class of tokenizer would build its normalizer afresh.
    config, inputs = folder / "tokenizer_config.json", head.vocabulary.tokenizer.model_input_names
    plain = {"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": inputs}
    config.write_text(json.dumps(json.loads(config.read_text("utf-8")) | plain, indent=2) + "\n", "utf-8")


def _instructions(name: str, format: str, exported: "Exported", terms: str) -> str:
    import jinja2

    template = jinja2.Template(Path(__file__).with_suffix(".md").read_text("utf-8"), trim_blocks=True)
    values = {"name": Path(name).name, "onnx": format == "onnx", "text": repr(exported.text), "terms": terms}
    return template.render(values, exported=exported)
