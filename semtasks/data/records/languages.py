"""Which language a label means, be it a code (de, deu, ger), a name (German) or a regional tag (pt-BR)."""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

_OPENING = 500
_SURE = 6  # four headlines in five have this lead, and under 1% of those are wrong
_REFUTED = 2 * _SURE
_WEIGHT_OF_WRITERS, _FEWEST_WRITERS = 2, 100_000
# What detectors and exports write for no language. Some are also the codes of rare ones, such as na for Nauru.
_NONE = re.compile(
    r"[\W\d]*|und|un|unk|unknown|undefined|undetermined|null|none|nan|na|#?n/a|other|auto|mul|mis|zxx|xx"
)
_TWO_CODES = re.compile("([a-z]{2,3})[-_]([a-z]{2,3})", re.IGNORECASE)


def is_none(label: str) -> bool:
    return bool(_NONE.fullmatch(label.strip().lower()))


@functools.lru_cache(maxsize=1024)
def code(label: str) -> str:
    """The language's shortest code, without region or script. An unknown label comes back in lower case."""
    label = unicodedata.normalize("NFKC", label).strip().rstrip(".")
    if is_none(label):
        return ""

    import langcodes

    first = re.split("[-_]", label)[0]
    country = langcodes.Language.make(territory=first.upper())
    try:
        if langcodes.tag_is_valid(first):
            found = langcodes.Language.get(first)
        elif len(first) > 2:
            found = langcodes.find(label)
        elif country.is_valid():  # ua, cn or jp, written for the country's language
            found = country.maximize()
        else:
            return label.lower()
    except LookupError:
        return label.lower()
    return found.prefer_macrolanguage().language or ""


def same_language(a: str, b: str) -> bool:
    return a == b or code(a) == code(b)


def english_name(label: str) -> str:
    import langcodes

    return langcodes.Language.get(code(label)).language_name() if langcodes.tag_is_valid(code(label)) else label


def script(label: str) -> str:
    """The script that the label names or implies, such as Latn, or Hant for zh-TW."""
    import langcodes

    tag = label if langcodes.tag_is_valid(label) else code(label)
    return (langcodes.Language.get(tag).maximize().script or "") if langcodes.tag_is_valid(tag) else ""


def country(label: str) -> str:
    """The country that the label names or implies, such as IN for en-IN or hi."""
    import langcodes

    return (langcodes.Language.get(label).maximize().territory or "") if langcodes.tag_is_valid(label) else ""


@functools.lru_cache(maxsize=1024)
def of_pair(label: str) -> tuple[str, str, bool]:
    """Both articles' languages from a pair's one label, and whether the label could also mean something else.

    de-en is two languages and en-us one. pt-br could be Portuguese and Breton, but Portuguese is spoken in Brazil.
    """
    codes = _TWO_CODES.fullmatch(label)
    if not codes or (codes[1].islower() and codes[2].isupper()):
        return label, label, False

    import langcodes

    first, second = codes[1].lower(), codes[2].lower()
    if not (langcodes.tag_is_valid(first) and langcodes.tag_is_valid(second)):
        return label, label, False
    region = langcodes.Language.make(territory=second.upper())
    local = region.maximize().language
    # Many in Germany speak English, but en-de is a pair: de is also the language of that country.
    if len(second) == 2 and region.is_valid() and local != second:
        # French in Canada rivals Catalan in speakers, so fr-ca is a region. English in Argentina is far behind Arabic.
        speakers = langcodes.Language.make(language=first, territory=region.territory).speaking_population()
        if local == first or 4 * speakers > langcodes.Language.get(second).speaking_population():
            return label, label, True
    return first, second, False


def detect(text: str, *, sure: bool = False) -> str:
    """The language that a text seems to be in.

    Where others are nearly as likely, one that more people write is favoured, and with `sure` there is none.
    """
    opening = text[:_OPENING]
    if not any(map(str.isalpha, opening)):
        return ""
    likelihoods = _likelihoods(opening)
    best = max(likelihoods.values())
    rivals = [name for name, likelihood in likelihoods.items() if best - likelihood < _SURE]
    if len(rivals) == 1:
        return rivals[0]
    return "" if sure else max(rivals, key=lambda name: likelihoods[name] + _prior(name))


def unless_refuted(label: str, text: str) -> str:
    """The label's language, unless another explains the text far better. Then it is that one."""
    declared, likelihoods = code(label), _likelihoods(text[:_OPENING])
    likeliest = next(iter(likelihoods), declared)
    refuted = declared in likelihoods and likelihoods[likeliest] - likelihoods[declared] > _REFUTED
    return likeliest if refuted else declared


def of_both(labels: Sequence[str], texts: Sequence[str]) -> tuple[str, str]:
    """Two texts' languages. Where one is unsure they are in the same, unless two explain them clearly better."""
    sides = list(zip(map(code, labels), texts, strict=True))
    first, second = (given or detect(text) for given, text in sides)
    if first == second or not (first and second) or all(given or detect(text, sure=True) for given, text in sides):
        return first, second
    one, other = ({given: 0.0} if given else _likelihoods(text[:_OPENING]) for given, text in sides)
    both = {name: one[name] + other[name] for name in sorted(one.keys() & other.keys())}
    shared = max(both, key=both.__getitem__, default="")
    return (shared, shared) if shared and one[first] + other[second] - both[shared] < _SURE else (first, second)


@functools.lru_cache(maxsize=512)
def _likelihoods(opening: str) -> dict[str, float]:
    """Each language's log-likelihood, the highest first."""
    import py3langid

    found: dict[str, float] = {}
    for name, score in py3langid.rank(opening) if any(map(str.isalpha, opening)) else ():
        found.setdefault(_detected(name), score)
    return found


@functools.cache
def _prior(language: str) -> float:
    """Without it, one English headline in ten is taken for another language, most often for Nigerian Pidgin."""
    import langcodes

    writers = langcodes.Language.get(language).writing_population() if language else 0
    return _WEIGHT_OF_WRITERS * math.log(writers + _FEWEST_WRITERS)


@functools.cache
def _detected(name: str) -> str:
    """The detector takes short Mandarin for Wu, so a variety without a two-letter code counts as its language."""
    from langcodes.data_dicts import MACROLANGUAGES

    return code(MACROLANGUAGES.get(name, name) if len(name) > 2 else name)


def written_in(text: str) -> str:
    """The text's script as Unicode's character names begin, such as LATIN or CYRILLIC. Japanese counts as CJK."""
    scripts: Counter[str] = Counter()
    for letter, count in Counter(filter(str.isalpha, unicodedata.normalize("NFKC", text[:_OPENING]))).items():
        name = re.split("[ -]", unicodedata.name(letter, "LATIN"))[0]
        # Latin names turn up in every script, and take more letters.
        scripts["CJK" if name in ("HIRAGANA", "KATAKANA") else name] += count if name == "LATIN" else 4 * count
    return max(sorted(scripts), key=scripts.__getitem__, default="LATIN")
