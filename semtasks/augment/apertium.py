"""Translation by Apertium (Forcada et al., 2011), a rule-based program that runs on this machine."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence

from semtasks.augment import sentences
from semtasks.augment.translator import Backend, Reply
from semtasks.data.records import languages
from semtasks.errors import InputError, SemtasksError, listing

# Debian's and Ubuntu's packages that translate both ways. Their names follow no one rule.
_PACKAGES = (
    "afr-nld arg-cat bel-rus cat-ita dan-nor en-gl eng-cat eng-spa eo-en es-gl es-pt fr-es fra-cat hbs-eng hbs-slv "
    "ind-zlm isl-swe mkd-bul oc-ca oc-es por-cat pt-gl rus-ukr spa-arg spa-cat spa-ita swe-dan swe-nor urd-hin"
)
_PARAGRAPH = "\n\n"
_END_OF_INPUT = re.compile("(\uffff)")  # Apertium reads nothing after this character
# What -u leaves: the mark inside a phrase that it can't inflect (darse# cuenta), and rival spellings (YouTube/Youtube).
_MARK = re.compile(r"\b(\w+)(?:#(?= )|(?:/\1\b)+)", re.IGNORECASE)


class Apertium(Backend):
    identity = "apertium"
    via = "es"

    def __init__(self) -> None:
        # Variants such as spa-eng_US sort after the plain direction.
        self._modes = sorted(_run("-l").split()) if shutil.which("apertium") else []

    def _mode(self, source: str, target: str) -> str:
        if mode := next((mode for mode in self._modes if _translates(mode, source, target)), None):
            return mode
        pairs = [p for p in _PACKAGES.split() if _translates(p, source, target) or _translates(p, target, source)]
        install = f"apertium-{pairs[0]}" if pairs else "a pair that has it, as apertium-eng-spa has English and Spanish"
        raise InputError(
            f"Apertium can't translate {source} to {target} here (installed: {listing(self._modes) or 'nothing'}); "
            f"choose another `via`, or install the packages apertium and {install}"
        )

    def check(self, source: str, target: str) -> None:
        self._mode(source, target)

    def chunks(self, text: str, source: str, target: str) -> list[str]:
        """None spans lines, so that blank lines can part them in one call. Starting the program takes the longest."""
        # A chunk without letters is kept as it is, and never sent.
        parts = [part for line in text.splitlines(True) for part in _END_OF_INPUT.split(line)]
        return [chunk for part in parts for chunk in sentences.chunks(part, source, len, 2000)]

    def translate(self, chunks: Sequence[str], source: str, target: str, reply: Reply) -> None:
        found = _run("-u", self._mode(source, target), text=_PARAGRAPH.join(chunks)).split(_PARAGRAPH)
        if len(found) != len(chunks):
            raise SemtasksError(f"Apertium returned {len(found)} paragraphs for {len(chunks)}; {self.alternative}")
        for chunk, translation in zip(chunks, found, strict=True):
            reply(chunk, _unmarked(translation, chunk))


def _unmarked(translation: str, original: str) -> str:
    """Without Apertium's own marks, and the blanks that the words it drops leave behind."""
    return " ".join(_MARK.sub(lambda mark: mark[0] if mark[0] in original else mark[1], translation).split())


def _translates(mode: str, source: str, target: str) -> bool:
    first, _, second = mode.partition("-")
    return "-" not in second and languages.same_language(first, source) and languages.same_language(second, target)


def _run(*arguments: str, text: str = "") -> str:
    # Given a locale that is not installed, Apertium prints nothing and reports success. Given none, it picks its own.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("LANG", "LC_"))}
    done = subprocess.run(
        ["apertium", *arguments], input=text, capture_output=True, encoding="utf-8", env=environment, check=False
    )
    if done.returncode:
        raise SemtasksError(f"Apertium failed: {done.stderr.strip()[:300] or f'exit status {done.returncode}'}")
    return done.stdout
