"""Tiny random models of the real architectures, and a word shuffler for a translator. They need no network."""

import json
import string
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from semtasks import registry
from semtasks.augment.translator import Backend, Reply
from semtasks.data.records.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.data.writing import atomic
from semtasks.encoders.library_logs import quiet

_SPECIAL = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}


def _tokenizer(typed: bool) -> transformers.PreTrainedTokenizerFast:
    normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    texts = (text for path in sorted(SAMPLES.glob("*_train.*")) for record in DataFile(path) for text in record.inputs)
    words = Counter(word for text in texts for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text)))
    letters = sorted({*"".join(words), *string.ascii_lowercase, *string.digits, *string.punctuation})
    tokens = [
        *_SPECIAL.values(),
        *letters,
        *(f"##{letter}" for letter in letters),
        *dict(words.most_common()),
    ]
    backend = Tokenizer(
        models.WordPiece({token: i for i, token in enumerate(dict.fromkeys(tokens))}, unk_token="[UNK]")
    )
    backend.normalizer, backend.pre_tokenizer = normalizer, splitter
    backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = ["input_ids", "attention_mask", *["token_type_ids"] * typed]
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=512, model_input_names=names, **_SPECIAL
    )


def tiny_model(folder: Path, architecture: str) -> Path:
    """A masked language model of two narrow layers, which also counts as a sentence encoder."""
    if folder.is_dir():
        return folder
    tokenizer = _tokenizer(typed=architecture in ("bert", "albert", "electra"))
    shape = {"hidden_size": 32, "embedding_size": 16, "intermediate_size": 64, "num_attention_heads": 2}
    ids = {"pad_token_id": 0, "bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 3, "sep_token_id": 3}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        num_hidden_layers=2,
        max_position_embeddings=514,
        **shape,
        **ids,
    )
    config.initializer_range = 0.1  # so that the outputs depend visibly on the inputs
    with quiet(), torch.random.fork_rng(devices=[]), atomic(folder) as temporary:
        torch.manual_seed(0)
        transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(temporary)
        tokenizer.save_pretrained(temporary)
        (temporary / "1_Pooling").mkdir()
        (temporary / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_mean_tokens": True}))
    return folder


def stand_in_for(model: str, folder: Path) -> str:
    info = registry.lookup(model)
    name = info.checkpoint.lower() if info else ""
    architecture = next((kind for kind in ("modernbert", "roberta", "albert", "electra") if kind in name), "bert")
    return str(tiny_model(folder / f"tiny-{architecture}", architecture))


class WordShuffler(Backend):
    """Moves each text's first word to just before its last."""

    identity = "word shuffler"

    def chunks(self, text: str, source: str, target: str) -> list[str]:
        return [text]

    def translate(self, chunks: Sequence[str], source: str, target: str, reply: Reply) -> None:
        for chunk in chunks:
            words = chunk.split()
            reply(chunk, " ".join(words[1:-1] + words[:1] + words[-1:]))
