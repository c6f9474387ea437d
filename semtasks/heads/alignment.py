"""How well an encoder lines up its languages.

An article's translation has a lower cosine to it in some languages than in others, and so has any other article on the
same story. Labelled pairs are too few to learn that from, so it is measured on translations and given as a setting.
"""

from dataclasses import dataclass
from typing import Self

from semtasks.data import cells
from semtasks.data.records import Article, languages

_SCRIPTS = "scripts"


@dataclass(frozen=True)
class Alignment:
    shares: dict[str, float]
    """What each language in Latin letters keeps of a cosine, 1 if it is not listed; `scripts` is for all others."""

    @classmethod
    def parse(cls, text: str | None) -> Self:
        shares = {}
        for item in (text or "").split():
            name, _, number = item.partition(":")
            share = cells.try_number(number)
            if share is None or not 0 < share <= 1:
                raise ValueError("give shares above 0 and up to 1, such as 'tr:0.85 scripts:0.8'")
            shares[name if name == _SCRIPTS else languages.code(name)] = share
        return cls(shares)

    def __str__(self) -> str:
        return " ".join(f"{name}:{share:g}" for name, share in sorted(self.shares.items()))

    def script_or_language(self, article: Article, language: str = "") -> str:
        """The article's script in capitals, or if that is Latin, its language. Empty where nothing depends on it."""
        if not self.shares:
            return ""
        script = languages.written_in(article.whole)
        return script if script != "LATIN" else language or article.language_code

    def between(self, first: str, second: str) -> float:
        """Two scripts or languages keep as much as the worse of them."""
        if first == second:
            return 1.0
        return min(self.shares.get(_SCRIPTS if name.isupper() else name, 1.0) for name in (first, second))
