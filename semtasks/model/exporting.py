"""`export`: a run as a folder that other libraries load, with the head folded into it."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from semtasks import console
from semtasks.data.options import PathName, check_choice
from semtasks.data.writing import atomic, check_creatable
from semtasks.errors import InputError, SemtasksError
from semtasks.heads import head_class
from semtasks.model.loading import name_of
from semtasks.model.members import describe
from semtasks.model.model import Model
from semtasks.run.folder import RunFolder

if TYPE_CHECKING:
    from semtasks.heads.base import Exported

FORMATS = ("sentence-transformers", "onnx")


def export(run: PathName | Model, *, format: str, out: PathName) -> Path:
    """Write the folder `out`, for sentence-transformers or ONNX Runtime. Its README.md says how to use it."""
    check_choice("`format`", format, FORMATS)
    if not RunFolder.named(run := name_of(run)):
        raise InputError(f"{run} is not a run; give a folder that training wrote, or news")
    target, member = Path(out), describe(run, None, None, None, None)[0]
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
    from semtasks.heads.base import open_head, source_of
    from semtasks.model import onnx_graph

    head = open_head(member.settings, source_of(member.name))
    head.load(Runtime(torch.device("cpu")))
    if member.run and not head.restored:
        raise member.run.damage("its head's weights are missing or do not match its run.json")
    head.vocabulary.tokenizer.model_max_length = head.settings.max_length
    with atomic(target) as folder, torch.no_grad():
        folder.mkdir()
        exported = onnx_graph.write(head, folder) if format == "onnx" else head.export(folder)
        (folder / "README.md").write_text(_instructions(member.name, format, exported), "utf-8")
    for sentence in exported.left_behind:
        console.warn(sentence)
    return target


def _instructions(name: str, format: str, exported: "Exported") -> str:
    import jinja2

    template = jinja2.Template(Path(__file__).with_suffix(".md").read_text("utf-8"), trim_blocks=True)
    return template.render(name=Path(name).name, onnx=format == "onnx", text=repr(exported.text), exported=exported)
