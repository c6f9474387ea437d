"""Short model names, and what each model can do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelInfo:
    name: str
    checkpoint: str
    million_parameters: int
    languages: int
    max_length: int
    kind: str
    """'masked LM' can score cloze questions untrained, 'sentence encoder' pairs; 'encoder' needs training."""
    bertscore_layer: int | None = None
    """The layer that the bert-score package reads, where it lists the model."""
    terms: str = ""
    """What passes to a run beyond a permissive licence."""

    @property
    def encodes_sentences(self) -> bool:
        return self.kind == _SENTENCE


_LM, _SENTENCE, _ST = "masked LM", "sentence encoder", "sentence-transformers/"
_GEMMA = "This folder holds a copy of Granite 311M's tokenizer, which is under the Gemma Terms of Use, not Apache 2.0."
_MODELS = (
    ModelInfo("roberta-base", "FacebookAI/roberta-base", 125, 1, 512, _LM, 10),
    ModelInfo("roberta-large", "FacebookAI/roberta-large", 355, 1, 512, _LM, 17),
    ModelInfo("distilroberta", "distilbert/distilroberta-base", 82, 1, 512, _LM, 5),
    ModelInfo("bert", "google-bert/bert-base-uncased", 110, 1, 512, _LM, 9),
    ModelInfo("bert-large", "google-bert/bert-large-uncased", 335, 1, 512, _LM, 18),
    ModelInfo("distilbert", "distilbert/distilbert-base-uncased", 66, 1, 512, _LM, 5),
    ModelInfo("albert", "albert/albert-base-v2", 12, 1, 512, _LM, 9),
    ModelInfo("electra", "google/electra-base-discriminator", 109, 1, 512, "encoder", 9),
    ModelInfo("modernbert-base", "answerdotai/ModernBERT-base", 150, 1, 8192, _LM),
    ModelInfo("modernbert-large", "answerdotai/ModernBERT-large", 396, 1, 8192, _LM),
    ModelInfo("mbert", "google-bert/bert-base-multilingual-cased", 178, 104, 512, _LM, 9),
    ModelInfo("xlm-r", "FacebookAI/xlm-roberta-base", 279, 100, 512, _LM, 9),
    ModelInfo("xlm-r-large", "FacebookAI/xlm-roberta-large", 560, 100, 512, _LM, 17),
    ModelInfo("minilm", _ST + "all-MiniLM-L6-v2", 23, 1, 512, _SENTENCE),
    ModelInfo("minilm-multilingual", _ST + "paraphrase-multilingual-MiniLM-L12-v2", 118, 50, 512, _SENTENCE),
    ModelInfo("mpnet-multilingual", _ST + "paraphrase-multilingual-mpnet-base-v2", 278, 50, 512, _SENTENCE),
    ModelInfo("labse", _ST + "LaBSE", 471, 109, 512, _SENTENCE),
    ModelInfo("granite-multilingual", "ibm-granite/granite-embedding-107m-multilingual", 107, 12, 512, _SENTENCE),
    ModelInfo("granite-r2", "ibm-granite/granite-embedding-97m-multilingual-r2", 97, 200, 32768, _SENTENCE),
    ModelInfo(
        "granite-r2-311m",
        "ibm-granite/granite-embedding-311m-multilingual-r2",
        311,
        200,
        32768,
        _SENTENCE,
        terms=_GEMMA,
    ),
)


def _key(name: str) -> str:
    return name.lower().replace("-", "")


_BY_NAME = {
    _key(alias): info for info in _MODELS for alias in (info.name, info.checkpoint, info.checkpoint.split("/")[1])
}


def models() -> list[ModelInfo]:
    """The models that have a short name. Any other Hugging Face encoder or folder works too."""
    return list(_MODELS)


def lookup(name: str) -> ModelInfo | None:
    return _BY_NAME.get(_key(name))
