"""Finding and loading a checkpoint as its authors published it, with short errors. No code of theirs is ever run."""

import copy
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self, cast

import huggingface_hub
import safetensors
import torch
import transformers
from huggingface_hub.errors import RemoteEntryNotFoundError
from torch import Tensor
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast
from transformers.models.auto.auto_factory import _BaseAutoModelClass

from semtasks import registry
from semtasks.encoders import updates
from semtasks.encoders.allocator import release_freed_memory
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.stored_table import StoredTable
from semtasks.errors import InputError, SemtasksError, first_line, listing, quote

# Their position ids start after the padding index, so the table is longer than any input.
_OFFSET_POSITIONS = {"roberta", "xlm-roberta", "camembert", "mpnet", "longformer", "xlm-roberta-xl"}
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_VOCABULARY = ("word_embeddings.weight", "tok_embeddings.weight")

AutoModel = type[_BaseAutoModelClass]
Embeddings = Literal["trainable", "as stored", "in its file"]
"""How the vocabulary's table is held. As stored, it may be in half precision. In its file, unused rows are free."""


@dataclass(frozen=True)
class Pretrained:
    name: str
    """What the user called it."""
    location: str
    """A folder, or a repository on the hub."""
    revision: str | None = None
    """The repository's commit to read, if not its newest."""
    plain_pooling: bool = False
    """For resuming a run begun in format 1, whose checkpoints hold only mean or first-token pooling."""
    embeddings: Embeddings = "trainable"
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

    def _cached(self, name: str, revision: str | None) -> object:
        """The file's path, a token if the cache knows that there is no such file, or else None."""
        return huggingface_hub.try_to_load_from_cache(self.location, name, revision=revision)

    @cached_property
    def _cache_only(self) -> bool:
        """Whether the model is cached and the hub fails to answer once. Its client would retry for every file."""
        if not self._cached("config.json", self.revision):
            return False
        with suppress(Exception), quiet():
            address = huggingface_hub.hf_hub_url(self.location, "config.json", revision=self.revision)
            huggingface_hub.get_hf_file_metadata(address, timeout=huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT)
            return False
        return True

    @cached_property
    def commit(self) -> str | None:
        """On the hub, the one that is read. Asked for once, so that all files match and cached ones need no request."""
        if self.folder or re.fullmatch("[0-9a-f]{40}", self.revision or ""):
            return None if self.folder else self.revision
        with self._explaining(), quiet():
            options = {"revision": self.revision, "local_files_only": self._cache_only}
            found = transformers.utils.cached_file(self.location, "config.json", **options)
        return Path(found).parent.name if found else self.revision

    def file(self, name: str) -> Path | None:
        """None only if the checkpoint surely lacks the file. A hub that fails to say is an error."""
        if self.folder:
            return self.folder / name if (self.folder / name).is_file() else None
        known = self._cached(name, self.commit)
        local = bool(known) or self._cache_only
        try:
            with quiet():
                download = huggingface_hub.hf_hub_download
                return Path(download(self.location, name, revision=self.commit, local_files_only=local))
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the hub's client has no common base class for "refused" and "offline"
            if known:
                return None
            with suppress(Exception), quiet():  # some mirrors refuse a file that is merely absent
                listed = None if local else huggingface_hub.model_info(self.location, revision=self.commit).siblings
                if listed and name not in [entry.rfilename for entry in listed]:
                    return None
            raise self._not_downloaded(f"{name} of the model", error) from error

    def _not_downloaded(self, what: str, error: Exception) -> SemtasksError:
        if "No space left" in str(error):
            return SemtasksError(f"the disk filled while downloading {self.location}; free space or set HF_HOME")
        return SemtasksError(
            f"can't download {what} {self.location}: it is not in the cache, and there is no network or the hub "
            "refused. Connect, or give `model` a folder that holds it"
        )

    @property
    def _subfolder(self) -> str:
        """Old sentence-transformers folders keep the encoder one level down."""
        if self.folder and (listed := self.file("modules.json")):
            with suppress(ValueError, LookupError, TypeError):  # reported where the modules are read
                return f"{json.loads(listed.read_bytes())[0]['path']}/".lstrip("/")
        return ""

    def _load(self, loader: type[AutoConfig] | type[AutoTokenizer], *files: str) -> object:
        """Even when all `files` are cached, transformers would list the repository."""
        with self._explaining(), quiet():
            whole = self.folder or all(isinstance(self._cached(name, self.commit), str) for name in files)
            return loader.from_pretrained(
                str(self.folder / self._subfolder) if self.folder else self.location,
                revision=self.commit,
                trust_remote_code=False,
                local_files_only=bool(whole) or self._cache_only,
            )

    def _weights(self) -> list[Path]:
        """Fetched here, since for a hub model with .bin files transformers would call a conversion service."""
        found = next(filter(None, (self.file(self._subfolder + name) for name in _WEIGHTS)), None)
        if found and found.suffix != ".json":
            return [found]
        names = sorted(set(json.loads(found.read_bytes()).get("weight_map", {}).values())) if found else []
        files = [file for name in names if (file := self.file(self._subfolder + name))]
        if not files or len(files) < len(names):
            raise InputError(f"the model {self.location} lacks its weights: {listing(names or _WEIGHTS[:1])}")
        return files

    def config(self) -> PreTrainedConfig:
        config = cast(PreTrainedConfig, self._load(AutoConfig, "config.json"))
        # A configuration can name an attention kernel on the hub, which transformers would fetch and run.
        if config._attn_implementation not in ("eager", "sdpa"):
            config._attn_implementation = None
        return config

    def tokenizer(self) -> PreTrainedTokenizerFast:
        return cast(PreTrainedTokenizerFast, self._load(AutoTokenizer, "tokenizer_config.json", "tokenizer.json"))

    def seq2seq(self) -> PreTrainedModel:
        model = self.model(transformers.AutoModelForSeq2SeqLM, self.config())[0]
        if settings := self.file("generation_config.json"):
            with self._explaining(), quiet():
                model.generation_config = transformers.GenerationConfig.from_pretrained(settings.parent)
        return model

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
        mapped = self.embeddings == "in its file"
        release_freed_memory()
        with self._explaining(), quiet():
            with torch.device("meta"):
                outline = kind.from_config(copy.deepcopy(config), trust_remote_code=False)
            weights = {name: weight for file in self._weights() for name, weight in _open(file, mapped)}
            # Other kinds of model may share the table with their output, or add rows to it.
            as_stored = self.embeddings != "trainable" and kind is transformers.AutoModel
            table = _take_table(weights, outline) if as_stored else None
            loaded = type(outline).from_pretrained(
                None, config=config, state_dict=weights, dtype=torch.float32, **options
            )
            del weights
        model, report = cast("tuple[PreTrainedModel, dict[str, set[str]]]", loaded)
        new = {*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])}
        prefix = "" if model.base_model is model else model.base_model_prefix
        needed = [name for name, _ in model.base_model.named_parameters(prefix) if "pooler" not in name]
        if lacking := [name for name in needed if name in new]:
            raise InputError(
                f"the checkpoint {self.name} lacks {len(lacking):,} of its encoder's {len(needed):,} weights, or has "
                f"them in other shapes: {listing(lacking, 3)}. Download or save it again"
            )
        if table is not None:
            model.set_input_embeddings(StoredTable(table))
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
            if (self.folder or not isinstance(error, OSError)) and "No space left" not in cause:
                raise InputError(f"can't load the model {source}: {cause}") from error
            if re.search("connect|no space left", cause.lower()) or "offline" in str(error).lower():
                raise self._not_downloaded("the model", error) from error
            if registry.lookup(source):
                raise SemtasksError(
                    f"can't download the model {source}: the hub refused it. Try later, or give `model` a folder"
                ) from error
            raise InputError(
                f"unknown model {quote(source, 200)}: not a run or folder, and the Hugging Face hub does not offer it. "
                "Check the spelling (`semtasks models` lists short names), or set HF_TOKEN if it is private"
            ) from error


def _take_table(weights: dict[str, Tensor], outline: PreTrainedModel) -> Tensor | None:
    """The vocabulary's embeddings, if they are a plain table. What takes their place in `weights` needs no memory."""
    names = [name for name in weights if name.endswith(_VOCABULARY)]
    if len(names) != 1 or type(outline.get_input_embeddings()) is not torch.nn.Embedding:
        return None
    table = weights[names[0]][...]
    weights[names[0]] = torch.zeros(()).expand(table.shape)
    return table


def _open(file: Path, map_vocabulary: bool) -> Iterable[tuple[str, Tensor]]:
    """Each weight is read when it is indexed. Mapped ones depend on their file, and double in memory once packed."""
    if file.suffix != ".safetensors":
        try:
            return torch.load(file, "cpu", weights_only=True).items()
        except Exception as error:  # unpickling a broken file can raise anything
            raise ValueError(f"{file.name} is broken, or holds more than weights") from error
    read = safetensors.safe_open(file, "pt", backend="pread")
    vocabulary = safetensors.safe_open(file, "pt") if map_vocabulary else read
    return [(name, (vocabulary if name.endswith(_VOCABULARY) else read).get_slice(name)) for name in read.keys()]  # noqa: SIM118


def first_position(config: PreTrainedConfig) -> int:
    return config.pad_token_id + 1 if config.model_type in _OFFSET_POSITIONS else 0


def position_limit(config: PreTrainedConfig) -> int | None:
    positions = getattr(config, "max_position_embeddings", None)
    return positions - first_position(config) if positions and positions > 0 else None


def length_limit(config: PreTrainedConfig, tokenizer: PreTrainedTokenizerFast) -> int:
    return position_limit(config) or min(tokenizer.model_max_length, 2**20)


def give_segment_ids(config: PreTrainedConfig, tokenizer: PreTrainedTokenizerFast) -> None:
    """transformers 5 leaves them out for ALBERT, which was pretrained with them and hardly learns pairs without."""
    names, told = tokenizer.model_input_names, "model_input_names" in tokenizer.init_kwargs
    segments = max(tokenizer.backend_tokenizer.encode("a", "a").type_ids) + 1
    if not told and "token_type_ids" not in names and 1 < segments <= getattr(config, "type_vocab_size", 0):
        tokenizer.model_input_names = tokenizer.init_kwargs["model_input_names"] = [*names, "token_type_ids"]


def set_dropout(config: PreTrainedConfig, probability: float) -> None:
    """Architectures name their dropout settings differently, but all with this word."""
    for name, value in config.to_dict().items():
        if "dropout" in name and isinstance(value, float):
            setattr(config, name, probability)
