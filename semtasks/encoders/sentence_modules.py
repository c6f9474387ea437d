"""Reading and writing the files in which sentence-transformers lists a model's modules."""

import json
from pathlib import Path
from pickle import UnpicklingError
from typing import TypeVar

import torch
from pydantic import BaseModel, ConfigDict, RootModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import PreTrainedConfig

from semtasks import registry
from semtasks.encoders.pooling import MODES, Dense, LayerNorm, Normalize, Pooling
from semtasks.encoders.pretrained import Pretrained
from semtasks.errors import InputError, first_line, first_problem

Content = TypeVar("Content", bound=BaseModel)
_MODULES, _POOLING = "modules.json", "1_Pooling/config.json"
_READING, _PROMPTS = "sentence_bert_config.json", "config_sentence_transformers.json"
_FORMAT_1_KEY = "semtasks_pooling"
_FLAGS = ("cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken")


class _Module(BaseModel):
    type: str
    path: str = ""

    @property
    def kind(self) -> str:
        """The class's name if it is the library's own, whose modules have moved between releases."""
        return self.type.rpartition(".")[2] if self.type.startswith("sentence_transformers.") else self.type

    def file(self, name: str) -> str:
        return f"{self.path}/{name}".lstrip("/")


class _Pooling(BaseModel):
    model_config = ConfigDict(extra="allow")

    pooling_mode: str | list[str] | None = None
    include_prompt: bool = True

    @property
    def modes(self) -> list[str]:
        if self.pooling_mode:
            return [self.pooling_mode] if isinstance(self.pooling_mode, str) else self.pooling_mode
        flagged = zip(MODES, _FLAGS, strict=True)
        return [mode for mode, flag in flagged if getattr(self, f"pooling_mode_{flag}", False)] or ["mean"]


class _Reading(BaseModel):
    max_seq_length: int | None = None
    do_lower_case: bool = False


class _Prompts(BaseModel):
    prompts: dict[str, str | None] | None = None
    default_prompt_name: str | None = None
    truncate_dim: int | None = None


def _read(source: Pretrained, name: str, kind: type[Content]) -> Content | None:
    path = source.file(name)
    try:
        return kind.model_validate_json(path.read_text("utf-8-sig")) if path else None
    except ValidationError as error:
        raise InputError(f"can't apply {name} of the model {source.name}: {first_problem(error)}") from None


def _required(source: Pretrained, name: str, kind: type[Content]) -> Content:
    if (content := _read(source, name, kind)) is None:
        raise InputError(f"the model {source.name} lacks {name}, which its {_MODULES} calls for; copy the whole model")
    return content


def read_pooling(source: Pretrained, config: PreTrainedConfig) -> Pooling | None:
    """None for a model that is not a sentence encoder."""
    if stored := vars(config).pop(_FORMAT_1_KEY, None):
        return Pooling(config.hidden_size, ["cls" if stored == "first" else "mean"])
    if (listed := registry.lookup(source.location)) and not listed.encodes_sentences and not source.folder:
        return None
    modules = None if source.plain_pooling else _read(source, _MODULES, RootModel[list[_Module]])
    if modules:
        return _from_modules(source, config, modules.root)
    if (alone := _read(source, _POOLING, _Pooling)) is None:
        return None
    plain = ["cls" if "cls" in alone.modes else "mean"]
    return _pooling(source, config, plain if source.plain_pooling else alone.modes)


def _pooling(source: Pretrained, config: PreTrainedConfig, modes: list[str]) -> Pooling:
    if unknown := [mode for mode in modes if mode not in MODES]:
        raise InputError(f"the model {source.name} has {unknown[0]} pooling, which semtasks can't apply")
    return Pooling(config.hidden_size, modes)


def _from_modules(source: Pretrained, config: PreTrainedConfig, modules: list[_Module]) -> Pooling:
    allowed = [("Transformer",), ("Pooling",), ("Dense", "LayerNorm", "Normalize", "Dropout")]
    for position, module in enumerate(modules):
        if module.kind not in allowed[min(position, 2)]:
            raise InputError(
                f"the model {source.name} has the module {module.type}, which semtasks can't apply. It applies a "
                "Transformer, then Pooling, then any of Dense, LayerNorm, Normalize and Dropout; "
                "choose another `model`"
            )
    if len(modules) < 2:
        raise InputError(f"the model {source.name} lists no Pooling module in its {_MODULES}; choose another `model`")
    found = _required(source, modules[1].file("config.json"), _Pooling)
    pooling = _pooling(source, config, found.modes)
    pooling.include_prompt = found.include_prompt
    # Dropout does nothing to a finished model's vectors.
    pooling.after.extend(nn.Sequential(*(_layer(source, module) for module in modules[2:] if module.kind != "Dropout")))
    reading = _read(source, modules[0].file(_READING), _Reading) or _Reading()
    pooling.max_length, pooling.lower_case = reading.max_seq_length, reading.do_lower_case
    prompts = _read(source, _PROMPTS, _Prompts) or _Prompts()
    pooling.prompt = (prompts.prompts or {}).get(prompts.default_prompt_name or "") or ""
    pooling.truncate = prompts.truncate_dim
    return pooling


def _layer(source: Pretrained, module: _Module) -> nn.Module:
    if module.kind == "Normalize":
        return Normalize()
    settings = module.file("config.json")
    try:
        layer: nn.Module = (
            Dense(_required(source, settings, Dense.Config))
            if module.kind == "Dense"
            else LayerNorm(_required(source, settings, LayerNorm.Config))
        )
        if weights := source.file(module.file("model.safetensors")):
            layer.load_state_dict(load_file(weights))
        elif weights := source.file(module.file("pytorch_model.bin")):
            layer.load_state_dict(torch.load(weights, "cpu", weights_only=True))
        else:
            raise ValueError("its weights are missing")
    except (ValueError, TypeError, RuntimeError, SafetensorError, UnpicklingError) as error:
        raise InputError(f"can't apply the module {module.path} of {source.name}: {first_line(error)}") from None
    return layer


def write_pooling(pooling: Pooling, folder: Path, max_length: int) -> None:
    def write(name: str, content: object) -> None:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=2) + "\n", "utf-8")

    kinds = ["Transformer", "Pooling", *(type(layer).__name__ for layer in pooling.after)]
    paths = [f"{index}_{kind}" if index else "" for index, kind in enumerate(kinds)]
    modules = [
        {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for index, (kind, path) in enumerate(zip(kinds, paths, strict=True))
    ]
    write(_MODULES, modules)
    modes = pooling.modes[0] if len(pooling.modes) == 1 else pooling.modes
    how = {"pooling_mode": modes, "include_prompt": pooling.include_prompt}
    write(_POOLING, {"word_embedding_dimension": pooling.hidden} | how)
    write(_READING, _Reading(max_seq_length=max_length, do_lower_case=pooling.lower_case).model_dump())
    prompts = _Prompts(truncate_dim=pooling.truncate)
    if pooling.prompt:
        prompts.prompts, prompts.default_prompt_name = {"default": pooling.prompt}, "default"
    write(_PROMPTS, prompts.model_dump(exclude_none=True))
    for layer, path in zip(pooling.after, paths[2:], strict=True):
        if isinstance(layer, Dense | LayerNorm):
            write(f"{path}/config.json", layer.config.model_dump(exclude_defaults=True))
            weights = {name: value.detach().cpu() for name, value in layer.state_dict().items()}
            save_file(weights, folder / path / "model.safetensors")
