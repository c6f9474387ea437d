"""Cloze multiple choice and multilingual news similarity.

The names in `__all__` are the whole public interface; the modules behind them are internal. Each is imported
when first used, so that importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from semtasks.host import undisturbed as _undisturbed

if TYPE_CHECKING:
    from semtasks.augment.backtranslate_file import augment_backtranslate
    from semtasks.augment.rerank_file import rerank
    from semtasks.checking import data_check
    from semtasks.data.fetching import data_fetch
    from semtasks.data.options import ReadOptions
    from semtasks.data.samples import data_sample
    from semtasks.errors import InputError, SemtasksError
    from semtasks.evaluation.comparison import compare
    from semtasks.evaluation.submission import submit
    from semtasks.experiments.listing import runs
    from semtasks.experiments.reproduce import reproduce
    from semtasks.experiments.sweep import sweep
    from semtasks.model.evaluate_file import evaluate
    from semtasks.model.exporting import export
    from semtasks.model.loading import load
    from semtasks.model.model import Model
    from semtasks.model.predict_file import predict
    from semtasks.registry import models
    from semtasks.stories.embedding import embed
    from semtasks.stories.grouping import group
    from semtasks.stories.searching import search
    from semtasks.training.options import TrainOptions
    from semtasks.training.train import train_mc, train_sim

__all__ = [
    "InputError",
    "Model",
    "ReadOptions",
    "SemtasksError",
    "TrainOptions",
    "augment_backtranslate",
    "compare",
    "data_check",
    "data_fetch",
    "data_sample",
    "embed",
    "evaluate",
    "export",
    "group",
    "load",
    "models",
    "predict",
    "reproduce",
    "rerank",
    "runs",
    "search",
    "submit",
    "sweep",
    "train_mc",
    "train_sim",
]

_HOMES = {
    "InputError": "errors",
    "Model": "model.model",
    "ReadOptions": "data.options",
    "SemtasksError": "errors",
    "TrainOptions": "training.options",
    "augment_backtranslate": "augment.backtranslate_file",
    "compare": "evaluation.comparison",
    "data_check": "checking",
    "data_fetch": "data.fetching",
    "data_sample": "data.samples",
    "embed": "stories.embedding",
    "evaluate": "model.evaluate_file",
    "export": "model.exporting",
    "group": "stories.grouping",
    "load": "model.loading",
    "models": "registry",
    "predict": "model.predict_file",
    "reproduce": "experiments.reproduce",
    "rerank": "augment.rerank_file",
    "runs": "experiments.listing",
    "search": "stories.searching",
    "submit": "evaluation.submission",
    "sweep": "experiments.sweep",
    "train_mc": "training.train",
    "train_sim": "training.train",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'semtasks' has no attribute {name!r}")
    with _undisturbed():
        globals()[name] = getattr(import_module(f"semtasks.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
