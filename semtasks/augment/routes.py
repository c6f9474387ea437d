"""Which language each article goes through, since few translators have every direction."""

from collections.abc import Sequence

from semtasks import console
from semtasks.augment.translator import Backend
from semtasks.data.records.languages import same_language
from semtasks.errors import InputError, SemtasksError

# The languages that translators pair with the most others. opus-mt pairs Turkish with none of these but Arabic.
_PIVOTS = ("en", "fr", "es", "de", "ar")

Routes = dict[str, str]
"""For an article's language, the language that it goes through."""


def choose_routes(backend: Backend, spoken: Sequence[str], vias: Sequence[str]) -> dict[str, Routes]:
    """The routes for each of `vias`, or else for the backend's default. Nothing is translated."""
    if not vias:
        return {backend.via: _default_routes(backend, spoken)}
    return {via: {language: _named_pivot(backend, language, via) for language in spoken} for via in vias}


def _named_pivot(backend: Backend, language: str, via: str) -> str:
    """A language that the user named is replaced only for an article that is already in it."""
    return _first_pivot(backend, language, _PIVOTS if same_language(language, via) else [via])


def _default_routes(backend: Backend, spoken: Sequence[str]) -> Routes:
    """A language without any route is left out, so that one stray row does not refuse a file."""
    routes: Routes = {}
    refusals: dict[str, InputError] = {}
    for language in spoken:
        try:
            routes[language] = _first_pivot(backend, language, [backend.via, *_PIVOTS])
        except InputError as refusal:
            refusals[language] = refusal
    if not routes:
        raise next(iter(refusals.values()))
    for language, reason in refusals.items():
        console.warn(f"rows in {language} will be left out, since no route leads out of it and back: {reason}")
    for language, pivot in routes.items():
        if pivot != backend.via:
            console.note(f"Articles in {language} go through {pivot}.")
    return routes


def _first_pivot(backend: Backend, language: str, pivots: Sequence[str]) -> str:
    """The first that the backend translates both into and out of."""
    errors: list[SemtasksError] = []
    for pivot in dict.fromkeys(pivots):
        if same_language(pivot, language):
            continue
        try:
            backend.check(language, pivot)
            backend.check(pivot, language)
        except SemtasksError as error:  # offline, a later route's models may be in the cache
            errors.append(error)
        else:
            return pivot
    # A download that failed does not show that a direction is missing, so it must stop the job.
    raise next((error for error in errors if not isinstance(error, InputError)), errors[0])
