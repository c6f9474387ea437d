"""Translation over HTTP, from services that hang, throttle and refuse."""

import os
import random
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import quote_plus, urlsplit

import requests
from bs4 import BeautifulSoup
from deep_translator.constants import BASE_URLS, GOOGLE_LANGUAGES_TO_CODES

from semtasks.augment import sentences
from semtasks.augment.translator import Backend, Failure, Reply
from semtasks.data.records import languages
from semtasks.errors import InputError, SemtasksError, quote

KEY_VARIABLE = "LIBRETRANSLATE_API_KEY"
FIRST_BACKOFF_S = 1.0
_LONGEST_WAIT_S = 60.0
_ABOUT_THE_TEXT = (400, 413, 414, 422, 431)


@dataclass(frozen=True)
class Pace:
    workers: int
    rate: float
    timeout: float
    retries: int

    def __post_init__(self) -> None:
        if not (self.workers >= 1 and self.rate > 0 and self.timeout > 0 and self.retries >= 0):
            raise InputError("`workers`, `rate` and `timeout` must be above 0, and `retries` 0 or more")


class _Refused(Exception):
    """Its text is ours alone: a library's or a server's could hold the key."""

    def __init__(self, reason: str, status: int = 0, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.status, self.wait = status, wait


class Service(Backend):
    def __init__(self, name: str, url: str | None, pace: Pace) -> None:
        address = urlsplit(url or "")
        if url and (address.scheme not in ("http", "https") or not address.hostname):
            raise InputError("`url` must start with http:// or https://")
        self.identity = f"{name} {address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}".strip()
        self._name, self._url, self._pace = name, url, pace
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._next_slot, self._refusals = 0.0, 0

    @abstractmethod
    def _ask(self, chunk: str, source: str, target: str) -> str: ...

    def _send(
        self, method: str, url: str, params: Mapping[str, str] | None = None, json: Mapping[str, str] | None = None
    ) -> requests.Response:
        try:
            # A redirected POST would carry the text and the key to another host.
            response = requests.request(
                method, url, params=params, json=json, timeout=self._pace.timeout, allow_redirects=method == "GET"
            )
        except requests.RequestException as error:
            raise _Refused("no reply in time" if isinstance(error, requests.Timeout) else "no connection") from None
        if response.status_code != 200:
            after = response.headers.get("Retry-After", "")
            raise _Refused(
                f"HTTP {response.status_code}", response.status_code, float(after) if after.isdecimal() else 0
            )
        return response

    def translate(self, chunks: Sequence[str], source: str, target: str, reply: Reply) -> None:
        def work(chunk: str) -> None:
            try:
                if result := self._with_retries(chunk, source, target):
                    reply(chunk, result)
            except BaseException:
                self._stopped.set()
                raise

        with ThreadPoolExecutor(self._pace.workers) as pool:
            try:
                list(pool.map(work, chunks))
            except BaseException:
                self._stopped.set()
                raise

    def _with_retries(self, chunk: str, source: str, target: str) -> str | Failure | None:
        """None if the job has stopped."""
        for attempt in range(self._pace.retries + 1):
            with self._lock:
                slot = max(self._next_slot, time.monotonic())
                self._next_slot = slot + 1 / self._pace.rate
            if self._stopped.wait(max(slot - time.monotonic(), 0)):
                return None
            try:
                result = self._ask(chunk, source, target)
            except _Refused as refusal:
                reason = str(refusal)
                if refusal.status in _ABOUT_THE_TEXT:  # asking again won't help, but asking for less may
                    return Failure(reason, maybe_too_long=True)
                self._back_off(refusal, attempt)
            else:
                self._refusals = 0
                return result or Failure("empty")
        return Failure(reason)

    def _back_off(self, refusal: _Refused, attempt: int) -> None:
        """All workers wait, since a throttled service counts the requests of all."""
        with self._lock:
            self._refusals += 1
            if self._refusals >= max(2 * (self._pace.retries + 1), 4) or refusal.status in (401, 403, 404):
                key = f", check `url` and {KEY_VARIABLE}" if self._name == "libre" else ""
                raise SemtasksError(
                    f"the {self._name} service keeps refusing ({refusal}). What it translated is cached, so the same "
                    f"command continues from there; try later{key}, or {self.alternative}"
                )
            wait = max(refusal.wait, FIRST_BACKOFF_S * 2**attempt * random.uniform(0.75, 1.25))
            self._next_slot = max(self._next_slot, time.monotonic() + min(wait, _LONGEST_WAIT_S))


class Google(Service):
    """Asks for the page that deep-translator does, whose client takes no timeout and hides a refusal's status."""

    def __init__(self, url: str | None, pace: Pace) -> None:
        super().__init__("google", url, pace)

    def chunks(self, text: str, source: str, target: str) -> list[str]:
        # The text travels in the URL, where a Chinese character takes 9 bytes. This allows 4,000 Latin ones.
        return sentences.chunks(text, source, lambda piece: max(3 * len(piece), len(quote_plus(piece))), 12_000)

    def check(self, source: str, target: str) -> None:
        _google_code(source), _google_code(target)

    def _ask(self, chunk: str, source: str, target: str) -> str:
        query = {"sl": _google_code(source), "tl": _google_code(target), "q": chunk}
        page = BeautifulSoup(self._send("GET", self._url or BASE_URLS["GOOGLE_TRANSLATE"], query).text, "html.parser")
        if (found := page.select_one("div.t0, div.result-container")) is None:
            raise _Refused("a page without a translation")
        return found.get_text(strip=True)


def _google_code(label: str) -> str:
    """Google has codes of its own for a few languages, and no regions but for Chinese."""
    if languages.same_language(label, "zh"):
        return "zh-TW" if languages.script(label) == "Hant" or "traditional" in label.lower() else "zh-CN"
    known = GOOGLE_LANGUAGES_TO_CODES
    if label in known or label in known.values():
        return known.get(label, label)
    if code := next((code for code in known.values() if languages.same_language(label, code)), None):
        return code
    raise InputError(f"Google does not know the language {quote(label)}; check `via` and the articles' languages")


def _libre_code(label: str) -> str:
    """A code as a server lists it, such as fr or pt-BR, passes as it is."""
    return label if re.fullmatch(r"[a-z]{2}(-[A-Z][a-z]{3})?|pt-BR", label) else languages.code(label)


class Libre(Service):
    """Speaks LibreTranslate's JSON itself: deep-translator's client puts the key in the URL and prints it."""

    def __init__(self, url: str | None, pace: Pace) -> None:
        if not url:
            raise InputError('`backend="libre"` needs `url`, such as http://localhost:5000')
        super().__init__("libre", url.rstrip("/").removesuffix("/translate"), pace)

    def chunks(self, text: str, source: str, target: str) -> list[str]:
        # Each server sets its own limit, so stay low.
        return sentences.chunks(text, source, len, 2000)

    def _ask(self, chunk: str, source: str, target: str) -> str:
        body = {"q": chunk, "source": _libre_code(source), "target": _libre_code(target), "format": "text"}
        if key := os.environ.get(KEY_VARIABLE):
            body["api_key"] = key
        response = self._send("POST", f"{self._url}/translate", json=body)
        try:
            return (response.json()["translatedText"] or "").strip()
        except (ValueError, KeyError, TypeError, AttributeError):
            raise _Refused("a reply without a translation") from None
