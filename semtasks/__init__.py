"""Cloze multiple choice and multilingual news similarity.

The names in `__init__.pyi` are the whole public interface; the modules behind them are internal. Each is imported
when first used, so that importing the package is quick.
"""

from lazy_loader import attach_stub as _attach_stub

from semtasks.host import undisturbed as _undisturbed

_import, __dir__, __all__ = _attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    with _undisturbed():
        globals()[name] = _import(name)
    return globals()[name]
