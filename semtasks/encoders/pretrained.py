"""Finding and loading a checkpoint as its authors published it, with short errors. No code of theirs is ever run."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self, cast
from unittest.mock import patch

import huggingface_hub
import safetensors
import torch
import transformers
from huggingface_hub.errors import RemoteEntryNotFoundError
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast
from transformers.models.auto.auto_factory import _BaseAutoModelClass

from semtasks import registry
from semtasks.encoders import updates
from semtasks.encoders.allocator import release_freed_memory
from semtasks.encoders.library_logs import quiet
from semtasks.errors import InputError, SemtasksError, first_line, listing, quote

# Their position ids start after the padding index, so the table is longer than any input.
_OFFSET_POSITIONS = {"roberta", "xlm-roberta", "camembert", "mpnet", "longformer", "xlm-roberta-xl"}
_PATCHING = threading.Lock()


AutoModel = type[_BaseAutoModelClass]


@dataclass(frozen=True)
class Pretrained:
    name: str
    """What the user called it."""
    location: str
    """A folder, or a repository on the hub."""
    revision: str | None = None
    """The repository's commit to read, if not its newest."""
    plain_pooling: bool = False
    """For a run that release 1 began, which knew only mean and first-token pooling of a sentence encoder's modules."""
    map_vocabulary: bool = False
    """Leave the embeddings in their file, so that only the rows that are used take memory."""
    additions: Path | None = None
    """For a ready model, the folder of what training added to this checkpoint."""

    @classmethod
    def find(cls, name: str) -> Self:
        """A folder that holds a model wins over a short name."""
        path = Path(name).expanduser()
        if (path / "config.json").is_file() or (path / "modules.json").is_file():
            return cls(name, str(path))
        if info := registry.lookup(name):
            return cls(name, info.checkpoint)
        if path.exists():
            raise InputError(f"{name} is not a run or a model folder: it has neither run.json nor config.json")
        if name.startswith((".", "/", "~")) or name.count("/") > 1:
            raise InputError(f"{name}: no such run or model folder")
        return cls(name, name)

    @property
    def folder(self) -> Path | None:
        return Path(self.location) if Path(self.location).is_dir() else None

    def file(self, name: str) -> Path | None:
        """None only if the checkpoint surely lacks the file. A hub that fails to say is an error."""
        if self.folder:
            return self.folder / name if (self.folder / name).is_file() else None
        try:
            with quiet():
                return Path(huggingface_hub.hf_hub_download(self.location, name, revision=self.revision))
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the hub's client has no common base class for "refused" and "offline"
            if huggingface_hub.try_to_load_from_cache(self.location, name, revision=self.revision):
                return None  # the cache remembers that there is no such file
            with suppress(Exception), quiet():  # some mirrors refuse a file that is merely absent
                listed = huggingface_hub.model_info(self.location, revision=self.revision).siblings
                if listed and name not in [entry.rfilename for entry in listed]:
                    return None
            raise SemtasksError(
                f"can't download {name} of the model {self.location}: it is not in the cache, and there is no network "
                "or the hub refused. Connect, or give --model a folder that holds the model"
            ) from error

    def commit(self) -> str | None:
        """On the hub, the commit that is read."""
        found = None if self.folder else self.file("config.json")
        return found.parent.name if found else None

    @property
    def _weights_at(self) -> str:
        """Old sentence-transformers folders keep the encoder one level down."""
        if self.folder and (listed := self.file("modules.json")):
            with suppress(ValueError, LookupError, TypeError):  # reported where the modules are read
                return str(self.folder / json.loads(listed.read_bytes())[0]["path"])
        return self.location

    def _load(self, loader: AutoModel | type[AutoConfig] | type[AutoTokenizer], **options: object) -> object:
        with self._explaining(), quiet():
            return cast(Callable[..., object], loader.from_pretrained)(
                self._weights_at, revision=self.revision, trust_remote_code=False, **options
            )

    def config(self) -> PreTrainedConfig:
        config = cast(PreTrainedConfig, self._load(AutoConfig))
        # A configuration can name an attention kernel on the hub, which transformers would fetch and run.
        if config._attn_implementation not in ("eager", "sdpa"):
            config._attn_implementation = None
        return config

    def tokenizer(self) -> PreTrainedTokenizerFast:
        return cast(PreTrainedTokenizerFast, self._load(AutoTokenizer))

    def seq2seq(self) -> PreTrainedModel:
        return self.model(transformers.AutoModelForSeq2SeqLM, self.config())[0]

    def encoder_parts(self) -> tuple[PreTrainedConfig, PreTrainedTokenizerFast]:
        config, tokenizer = self.config(), self.tokenizer()
        if not hasattr(tokenizer, "backend_tokenizer") or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"the model {self.location} has no usable tokenizer; its folder needs a tokenizer.json")
        if config.is_encoder_decoder or tokenizer.pad_token is None:
            raise InputError(f"{self.name} is not an encoder; `semtasks models` lists some that are")
        return config, tokenizer

    def model(self, kind: AutoModel, config: PreTrainedConfig) -> tuple[PreTrainedModel, set[str]]:
        """The model in float32, and the names of its pooler's and task head's weights that the checkpoint lacks."""
        options = {"output_loading_info": True, "ignore_mismatched_sizes": True, "use_kernels": False}
        # Granite R2's table is stored in bfloat16, and its adapter converts the rows that it looks up.
        tables: list[torch.Tensor] = []
        as_stored = self.map_vocabulary and kind is transformers.AutoModel and config.model_type == "modernbert"
        opener = partial(_WeightsFile, map_vocabulary=self.map_vocabulary, set_aside=tables if as_stored else None)
        release_freed_memory()
        with _PATCHING, patch("transformers.modeling_utils.safe_open", opener):
            loaded = self._load(kind, config=config, dtype=torch.float32, **options)
        model, report = cast("tuple[PreTrainedModel, dict[str, set[str]]]", loaded)
        new = {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}
        prefix = "" if model.base_model is model else model.base_model_prefix
        needed = [name for name, _ in model.base_model.named_parameters(prefix) if "pooler" not in name]
        if lacking := [name for name in needed if name in new]:
            raise InputError(
                f"the checkpoint {self.name} lacks {len(lacking):,} of its encoder's {len(needed):,} weights, or has "
                f"them in other shapes: {listing(lacking, 3)}. Download or save it again"
            )
        for table in tables:
            model.get_input_embeddings().weight = torch.nn.Parameter(table, requires_grad=False)
        # The last digit of a product depends on where its weights lie in memory. torch aligns its own copies alike.
        looked_up = None if model.get_output_embeddings() else model.get_input_embeddings().weight
        for parameter in model.parameters():
            if parameter is not looked_up:
                parameter.data = parameter.data.clone()
            release_freed_memory(parameter.nbytes)
        if self.additions:
            updates.apply(model.base_model, self.additions / updates.FILE)
        return model, new

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        source = self.location
        try:
            yield
        except (OSError, ValueError, safetensors.SafetensorError) as error:
            cause = first_line(error)
            if "No space left" in cause:
                raise SemtasksError(f"the disk filled while downloading {source}; free space or set HF_HOME") from error
            if self.folder or isinstance(error, ValueError):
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


class _WeightsFile:
    """In place of `safe_open`. Mapped weights would go on reading their file, and take twice the memory once packed."""

    def __init__(
        self,
        file: str,
        framework: str,
        *,
        map_vocabulary: bool,
        set_aside: list[torch.Tensor] | None,
        device: str = "cpu",
        **_: object,
    ) -> None:
        self._set_aside = set_aside
        self._read = safetensors.safe_open(file, framework, device, backend="pread")
        self._vocabulary = safetensors.safe_open(file, framework, device) if map_vocabulary else self._read

    def __getattr__(self, name: str) -> object:
        return getattr(self._read, name)

    def get_slice(self, key: str) -> object:
        if not key.endswith(("word_embeddings.weight", "tok_embeddings.weight")):
            return self._read.get_slice(key)
        if self._set_aside is None:
            return self._vocabulary.get_slice(key)
        self._set_aside.append(table := self._vocabulary.get_tensor(key))
        return torch.zeros(()).expand(table.shape)  # it takes no memory


def first_position(config: PreTrainedConfig) -> int:
    return config.pad_token_id + 1 if config.model_type in _OFFSET_POSITIONS else 0


def position_limit(config: PreTrainedConfig) -> int | None:
    positions = getattr(config, "max_position_embeddings", None)
    return positions - first_position(config) if positions and positions > 0 else None


def length_limit(config: PreTrainedConfig, tokenizer: PreTrainedTokenizerFast) -> int:
    return position_limit(config) or min(tokenizer.model_max_length, 2**20)


def set_dropout(config: PreTrainedConfig, probability: float) -> None:
    """Architectures name their dropout settings differently, but all with this word."""
    for name, value in config.to_dict().items():
        if "dropout" in name and isinstance(value, float):
            setattr(config, name, probability)
