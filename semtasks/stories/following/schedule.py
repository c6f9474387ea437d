"""When a feed is asked again. Times are seconds since 1970, and waits are seconds."""

import re
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

from semtasks.stories.store.subscriptions import State, Status

HOUR = 3600
DAY = 24 * HOUR
_LONGEST_RETRY = 7 * DAY
# cron's hours are not exact. A feed that is due a moment after this poll must not wait for the next.
_SLACK = 5 * 60
_MAX_AGE = re.compile(r'(?:^|[\s,])max-age="?([0-9]+)', re.IGNORECASE)


def is_due(state: State, now: float, *, force: bool = False) -> bool:
    if state.status is Status.GONE or now < state.retry_after:
        return False
    return force or state.due <= now + _SLACK


def wait_after_success(own_interval: float, headers: Mapping[str, str], now: float) -> float:
    max_age = _MAX_AGE.search(headers.get("Cache-Control", ""))
    asked_for = (own_interval, float(max_age[1]) if max_age else 0, _until("Expires", headers, now))
    return min(max(HOUR, *asked_for), DAY)


def wait_after_failures(count: int, own_interval: float) -> float:
    return min(max(HOUR * 2 ** (count - 1), own_interval), DAY)


def retry_after(headers: Mapping[str, str], now: float) -> float:
    """The time until which the server asks to be left alone, or 0."""
    value = headers.get("Retry-After", "").strip()
    wait = float(value) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value) else _until("Retry-After", headers, now)
    return now + min(wait, _LONGEST_RETRY) if wait > 0 else 0


def _until(header: str, headers: Mapping[str, str], now: float) -> float:
    """By the server's own clock, where it tells it."""
    moment = _time(headers.get(header, ""))
    return moment - (_time(headers.get("Date", "")) or now) if moment else 0


def _time(http_date: str) -> float:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
