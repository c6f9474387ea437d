"""Finding and loading pretrained checkpoints, with short errors and no library chatter."""

import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from safetensors import SafetensorError

from semtasks import registry
from semtasks.errors import InputError, SemtasksError, first_line, quote

# Their position ids start after the padding index, so the table is longer than any input.
OFFSET_POSITIONS = {"roberta", "xlm-roberta", "camembert", "mpnet", "longformer", "xlm-roberta-xl"}


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the libraries for a while. SEMTASKS_DEBUG=1 lets them speak."""
    if os.environ.get("SEMTASKS_DEBUG"):
        yield
        return
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub", "accelerate")]
    levels = [logger.level for logger in loggers]
    bars = transformers.logging.is_progress_bar_enabled()
    downloads = not huggingface_hub.utils.are_progress_bars_disabled()
    with warnings.catch_warnings(action="ignore"):
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        transformers.logging.disable_progress_bar()
        if downloads and os.isatty(2):  # a gigabyte's download deserves its bar
            huggingface_hub.utils.enable_progress_bars()
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
            if bars:
                transformers.logging.enable_progress_bar()


def locate(name: str) -> str:
    """A short name's checkpoint. A folder that holds a model wins over a short name."""
    path = Path(name).expanduser()
    if (path / "config.json").is_file():
        return str(path)
    if info := registry.lookup(name):
        return info.checkpoint
    if path.exists():
        raise InputError(f"{name} is not a run or a model folder: it has neither run.json nor config.json")
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise InputError(f"{name}: no such run or model folder")
    return name


def load(loader: Any, source: str, **options: Any) -> Any:
    try:
        with quiet():
            return loader.from_pretrained(source, trust_remote_code=False, **options)
    except (OSError, ValueError, SafetensorError) as error:
        cause = first_line(error)
        if "No space left" in cause:
            raise SemtasksError(f"the disk filled while downloading {source}; free space or set HF_HOME") from error
        if Path(source).is_dir() or isinstance(error, ValueError):
            raise InputError(f"can't load the model {source}: {cause}") from error
        if "connect" in cause.lower() or "offline" in str(error).lower():
            raise SemtasksError(
                f"can't download the model {source}: it is not in the cache, and there is no network or the hub "
                "refused. Connect, or give --model a folder that holds it"
            ) from error
        if registry.lookup(source):
            raise SemtasksError(
                f"can't download the model {source}: the hub refused it. Try later, or give --model a folder"
            ) from error
        raise InputError(
            f"unknown model {quote(source, 200)}: not a run or folder, and the Hugging Face hub does not offer it. "
            "Check the spelling (`semtasks models` lists short names), or set HF_TOKEN if it is private"
        ) from error


def load_config(source: str) -> Any:
    return load(transformers.AutoConfig, source)


def load_tokenizer(source: str) -> Any:
    tokenizer = load(transformers.AutoTokenizer, source)
    if not hasattr(tokenizer, "backend_tokenizer") or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"the model {source} has no usable tokenizer; its folder needs a tokenizer.json")
    return tokenizer


def describe_encoder(source: str, name: str) -> tuple[Any, Any]:
    """An encoder's configuration and tokenizer. `name` is what the user called it."""
    config, tokenizer = load_config(source), load_tokenizer(source)
    if config.is_encoder_decoder or tokenizer.pad_token is None:
        raise InputError(f"{name} is not an encoder; `semtasks models` lists some that are")
    return config, tokenizer


def load_weights(auto_class: Any, source: str, config: Any) -> tuple[Any, set[str]]:
    """The model in float32, and the names of the weights that the checkpoint did not supply."""
    model, report = load(
        auto_class,
        source,
        config=config,
        dtype=torch.float32,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    # Weights mapped from a file lie at any address, and the last digit of a matrix-vector product depends on that.
    # With the thin ones copied, a saved model scores exactly as it did in training.
    for parameter in model.parameters():
        if parameter.ndim == 2 and len(parameter) < 8:
            parameter.data = parameter.data.clone()
    return model, {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}


def sentence_pooling(source: str) -> str | None:
    """'mean' or 'first', as a sentence-transformers model was trained; None for any other model."""
    name = "1_Pooling/config.json"
    try:
        with quiet():
            path = Path(source, name) if Path(source).is_dir() else Path(huggingface_hub.hf_hub_download(source, name))
        pooling = json.loads(path.read_text("utf-8"))
    except Exception:  # the hub's client has no common base class for "absent", "refused" and "offline"
        return None
    return "first" if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls" else "mean"


def length_limit(config: Any, tokenizer: Any) -> int:
    positions = getattr(config, "max_position_embeddings", None)
    if not positions or positions < 0:
        return min(tokenizer.model_max_length, 2**20)
    return positions - (config.pad_token_id + 1 if config.model_type in OFFSET_POSITIONS else 0)


def set_dropout(config: Any, probability: float) -> None:
    """Architectures name their dropout settings differently, but all with this word."""
    for name, value in config.to_dict().items():
        if "dropout" in name and isinstance(value, float):
            setattr(config, name, probability)
