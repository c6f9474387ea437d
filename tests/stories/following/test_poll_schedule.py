import pytest

from semtasks.stories.following import schedule
from semtasks.stories.store.subscriptions import State, Status

NOON = 1_771_588_800  # Friday 20 February 2026, 12:00 UTC
HOUR = 3600


@pytest.mark.parametrize(
    ("own_hours", "headers", "hours"),
    [
        (0, {}, 1),
        (0.25, {"Cache-Control": "max-age=60"}, 1),
        (3, {"Cache-Control": "public, max-age=7200"}, 3),
        (0, {"Cache-Control": "s-maxage=90000,max-age=7200"}, 2),
        (0, {"Cache-Control": f"max-age={'9' * 5000}"}, 24),
        (2, {"Expires": "Fri, 20 Feb 2026 17:00:00 GMT"}, 5),
        (0, {"Expires": "Fri, 20 Feb 2026 17:00:00 GMT", "Date": "Fri, 20 Feb 2026 15:00:00 GMT"}, 2),
        (0, {"Expires": "Fri Feb 20 16:00:00 2026"}, 4),
        (0, {"Expires": "-1"}, 1),
        (0, {"Expires": "Fri, 20 Feb 99999999999999 17:00:00 GMT"}, 1),
    ],
)
def test_the_wait_is_the_longest_that_is_asked_for_from_an_hour_to_a_day(own_hours, headers, hours):
    assert schedule.wait_after_success(own_hours * HOUR, headers, NOON) == hours * HOUR


def test_the_wait_doubles_with_each_failure():
    hours = [schedule.wait_after_failures(count, 0) / HOUR for count in (1, 2, 3, 4, 5, 6, 5000)]
    assert hours == [1, 2, 4, 8, 16, 24, 24]
    assert schedule.wait_after_failures(1, 6 * HOUR) == 6 * HOUR


@pytest.mark.parametrize(
    ("value", "until"),
    [
        ("120", NOON + 120),
        ("Sat, 21 Feb 2026 12:00:00 GMT", NOON + 24 * HOUR),
        ("99999999999", NOON + 7 * 24 * HOUR),
        ("Thu, 19 Feb 2026 12:00:00 GMT", 0),
        ("soon", 0),
        ("nan", 0),
    ],
)
def test_retry_after_is_seconds_or_a_date(value, until):
    assert schedule.retry_after({"Retry-After": value}, NOON) == until


def test_hourly_cron_asks_every_hour_though_it_is_not_exact():
    state = State("", status=Status.OK, due=NOON + 40 + HOUR)
    assert schedule.is_due(state, NOON + HOUR)
    assert not schedule.is_due(state, NOON + HOUR / 2)
    assert not schedule.is_due(State("", retry_after=NOON + 1), NOON, force=True)
