"""Translation by a seq2seq model on this machine."""

import re
from collections.abc import Iterable, Sequence

import torch
from transformers import GenerationMixin, PreTrainedTokenizerBase

from semtasks.augment import sentences
from semtasks.augment.translator import Backend, Failure, Reply
from semtasks.data.options import check_batch_size
from semtasks.data.records import languages
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.pretrained import Pretrained
from semtasks.encoders.runtime import claim_device
from semtasks.errors import InputError, explaining_memory, quote

DEFAULT_MODEL = "Helsinki-NLP/opus-mt-{source}-{target}"
_TOKENS = 200
_ANY_DIRECTION = "facebook/nllb-200-distilled-600M"
# M2M100 writes __en__, NLLB eng_Latn, mBART en_XX, and an opus-mt model with several targets >>eng<<.
_LANGUAGE_TOKEN = re.compile(r"__([a-z]{2,3})__|([a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2})|>>(\w+)<<")


class Local(Backend):
    alternative = "give another `model`"

    def __init__(self, model: str | None, device: str, batch_size: int) -> None:
        check_batch_size(batch_size)
        self._pattern, self._batch_size = model or DEFAULT_MODEL, batch_size
        self.identity = f"local {self._pattern}"
        self._device = claim_device(device)
        self._tokenizers: dict[str, PreTrainedTokenizerBase] = {}
        self._types: dict[str, str] = {}
        self._models: dict[str, GenerationMixin] = {}
        if "{" not in self._pattern:  # what is wrong with the only model is no fault of a direction
            self._tokenizer(self._pattern)

    def _name(self, source: str, target: str) -> str:
        source, target = (label if len(label) == 2 else _code_or_own(label) for label in (source, target))
        return self._pattern.replace("{source}", source).replace("{target}", target)

    def _tokenizer(self, name: str) -> PreTrainedTokenizerBase:
        if name not in self._tokenizers:
            config = Pretrained.find(name).config()
            self._types[name] = config.model_type
            if not config.is_encoder_decoder:
                raise InputError(f"{name} is not a seq2seq model; give one such as google/flan-t5-base")
            self._tokenizers[name] = Pretrained.find(name).tokenizer()
        return self._tokenizers[name]

    def _model(self, name: str) -> GenerationMixin:
        if name not in self._models:
            if len(self._models) == 2:  # there and back
                self._models.pop(next(iter(self._models)))
            model = Pretrained.find(name).seq2seq()
            self._models[name] = model.to(self._device).eval()
        return self._models[name]

    def check(self, source: str, target: str) -> None:
        name = self._name(source, target)
        try:
            tokenizer = self._tokenizer(name)
        except InputError as error:
            raise InputError(
                f"no model translates {source} to {target}: {error}. opus-mt, for one, lacks some directions. Without "
                f"`via`, several languages are tried; you can also name another, or a `model` that has every "
                f"direction, such as {_ANY_DIRECTION}"
            ) from error
        _steering(tokenizer, self._types[name], source, target)

    def chunks(self, text: str, source: str, target: str) -> list[str]:
        # One sentence at a time: that is what these models were trained on, and they drop the rest.
        tokenize = self._tokenizer(self._name(source, target)).tokenize
        with quiet():
            return [
                piece
                for sentence in sentences.split(text, source)
                for piece in sentences.within(sentence, lambda part: len(tokenize(part)), _TOKENS)
            ]

    def translate(self, chunks: Sequence[str], source: str, target: str, reply: Reply) -> None:
        name = self._name(source, target)
        tokenizer, model = self._tokenizer(name), self._model(name)
        prefix, options = _steering(tokenizer, self._types[name], source, target)
        ordered = sorted(chunks, key=len)
        for at in range(0, len(ordered), self._batch_size):
            batch = ordered[at : at + self._batch_size]
            with (
                quiet(),
                torch.no_grad(),
                explaining_memory("give a smaller `batch_size`"),
            ):
                inputs = tokenizer([prefix + chunk for chunk in batch], padding=True, return_tensors="pt")
                most = 2 * inputs["input_ids"].shape[1] + 16
                outputs = model.generate(**inputs.to(self._device), max_new_tokens=most, do_sample=False, **options)
            for chunk, ids in zip(batch, outputs.tolist(), strict=True):
                # Marian forces an end token at the limit, so only an earlier one shows a whole translation.
                ended = tokenizer.eos_token_id in ids[1:most]
                reply(chunk, str(tokenizer.decode(ids, skip_special_tokens=True)) if ended else Failure("cut short"))


def _code_or_own(label: str) -> str:
    """A label that names no language, such as opus-mt's ROMANCE, keeps its case."""
    return label if languages.code(label) == label.lower() else languages.code(label)


def _steering(
    tokenizer: PreTrainedTokenizerBase, model_type: str, source: str, target: str
) -> tuple[str, dict[str, int]]:
    """How this kind of model is told the languages: a prompt, a first token, or not at all."""
    if "t5" in model_type:
        return f"translate {languages.english_name(source)} to {languages.english_name(target)}: ", {}
    vocabulary = tokenizer.get_vocab()
    named = {match[match.lastindex or 0]: token for token in vocabulary if (match := _LANGUAGE_TOKEN.fullmatch(token))}
    if hasattr(tokenizer, "src_lang"):
        tokenizer.src_lang = _own_name(source, named)
        return "", {"forced_bos_token_id": vocabulary[named[_own_name(target, named)]]}
    targets = {name: token for name, token in named.items() if token.startswith(">>")}
    return f"{targets[_own_name(target, targets)]} " if len(targets) > 1 else "", {}


def _own_name(label: str, names: Iterable[str]) -> str:
    """The model's name for a language. Of several, the one spelled so, else the one in the right script."""
    fits = sorted(name for name in names if name.lower() == label.lower() or languages.same_language(name, label))
    if not fits:
        raise InputError(f"this model does not know the language {quote(label)}; choose another `via` or `model`")
    return max(
        fits, key=lambda name: (name.lower() == label.lower(), languages.script(name) == languages.script(label))
    )
