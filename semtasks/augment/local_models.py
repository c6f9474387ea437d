"""Translation by a seq2seq model on this machine."""

from collections.abc import Sequence
from typing import Any

import torch
from deep_translator.constants import GOOGLE_LANGUAGES_TO_CODES

from semtasks.augment import sentences
from semtasks.augment.translator import Backend, Failure, Reply
from semtasks.data.options import check_batch_size
from semtasks.encoders.chatter import quiet
from semtasks.encoders.pretrained import Pretrained
from semtasks.encoders.runtime import claim_device
from semtasks.errors import InputError, explaining_memory

DEFAULT_MODEL = "Helsinki-NLP/opus-mt-{source}-{target}"
_TOKENS = 200
_LANGUAGE_NAMES = {code: name.title() for name, code in GOOGLE_LANGUAGES_TO_CODES.items()} | {"zh": "Chinese"}


class Local(Backend):
    alternative = "give another --model"

    def __init__(self, model: str | None, device: str, batch_size: int) -> None:
        check_batch_size(batch_size)
        self._pattern, self._batch_size = model or DEFAULT_MODEL, batch_size
        self.identity = f"local {self._pattern}"
        self._device = claim_device(device)
        self._tokenizers: dict[str, Any] = {}
        self._models: dict[str, Any] = {}

    def _name(self, source: str, target: str) -> str:
        return self._pattern.replace("{source}", source).replace("{target}", target)

    def _tokenizer(self, name: str) -> Any:
        if name not in self._tokenizers:
            if not Pretrained.find(name).config().is_encoder_decoder:
                raise InputError(f"{name} is not a seq2seq model; give one such as google/flan-t5-base")
            self._tokenizers[name] = Pretrained.find(name).tokenizer()
        return self._tokenizers[name]

    def _model(self, name: str) -> Any:
        if name not in self._models:
            if len(self._models) == 2:  # there and back
                self._models.pop(next(iter(self._models)))
            model = Pretrained.find(name).seq2seq()
            self._models[name] = model.to(self._device).eval()
        return self._models[name]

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
        prefix, options = _steering(tokenizer, model.config, source, target)
        ordered = sorted(chunks, key=len)
        for at in range(0, len(ordered), self._batch_size):
            batch = ordered[at : at + self._batch_size]
            with (
                quiet(),
                torch.no_grad(),
                explaining_memory("give a smaller --batch-size"),
            ):
                inputs = tokenizer([prefix + chunk for chunk in batch], padding=True, return_tensors="pt")
                most = 2 * inputs["input_ids"].shape[1] + 16
                outputs = model.generate(**inputs.to(self._device), max_new_tokens=most, do_sample=False, **options)
            for chunk, ids in zip(batch, outputs.tolist(), strict=True):
                ended = tokenizer.eos_token_id in ids[1:]
                reply(chunk, tokenizer.decode(ids, skip_special_tokens=True) if ended else Failure("cut short"))


def _steering(tokenizer: Any, config: Any, source: str, target: str) -> tuple[str, dict[str, Any]]:
    """How this kind of model is told the languages: a prompt, a first token, or not at all."""
    if "t5" in config.model_type:
        return (
            f"translate {_LANGUAGE_NAMES.get(source, source)} to {_LANGUAGE_NAMES.get(target, target)}: ",
            {},
        )
    if not hasattr(tokenizer, "src_lang"):
        return "", {}
    vocabulary = tokenizer.get_vocab()
    tokens = [
        next((t for t in (f"__{code}__", code) if t in tokenizer.all_special_tokens), None) for code in (source, target)
    ]
    if None in tokens:
        raise InputError(f"this model does not know {source} or {target}; give --source and --via in its own codes")
    tokenizer.src_lang = source
    return "", {"forced_bos_token_id": vocabulary[tokens[1]]}
