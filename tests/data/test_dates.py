import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semtasks import InputError
from semtasks.data.records.articles import read_articles
from semtasks.data.records.dates import instant, parse_date


def dates(*written, **cells):
    return [entry.date for entry in read_articles([{"text": "a", "date": date, **cells} for date in written])]


@pytest.mark.parametrize(
    ("wanted", "spellings"),
    {
        "2024-04-03": [
            *("2024/4/3", "20240403", "2024年4月3日", "2024. 4. 3.", "03.04.2024", "3 April 2024", "April 3rd, 2024"),
            *("3 de abril de 2024", "3 апреля 2024 г.", "3 Nisan 2024", "03-Apr-24", 45385, 1712102400000),
            *(datetime.date(2024, 4, 3), datetime.datetime(2024, 4, 3), "Published on 2024-04-03"),
        ],
        "2024-04-03T22:30:00": [
            *("Wed Apr  3 22:30:00 2024", "202404032230", 20240403223000, "3 April 2024 10:30 PM", 45385.9375),
            *("Mi, 03.04.2024 22:30", "2024年4月3日 22:30", "2024/04/03 10:30 pm", "3. April 2024, 22:30 Uhr"),
        ],
        "2024-04-03T10:00:00+00:00": [
            *("Wed, 03 Apr 2024 10:00:00 GMT", "20240403T100000Z", "2024-04-03T10:00:00.123Z"),
            *("2024-04-03 10:00:00 UTC", *(1712138400 * 1000**power for power in range(4))),
        ],
        "2024-04-03T23:59:00-08:00": [
            *("2024-04-03T23:59:00-08:00", "Wed Apr 03 2024 23:59:00 GMT-0800 (Pacific Standard Time)"),
            *("mer., 03 avril 2024 23:59:00 -0800", "Wed Apr 03 23:59:00 -0800 2024"),
        ],
    }.items(),
)
def test_a_date_as_programs_and_people_write_it(wanted, spellings):
    assert {spelling: dates(spelling)[0] for spelling in spellings} == dict.fromkeys(spellings, wanted)


@pytest.mark.parametrize(
    ("zone", "cells", "offset"),
    [
        *((zone, {}, "+05:30") for zone in ("+05:30", "+0530", "GMT+5:30", "GMT +0530", "+0530 IST", "Asia/Kolkata")),
        *(("EDT", {}, "-04:00"), ("ET", {}, "-04:00"), ("BST", {}, "+01:00"), ("XYT", {}, ""), ("ist", {}, "")),
        ("IST", {"url": "https://post.example.in/1"}, "+05:30"),
        ("IST", {"url": "https://post.example.ie/1"}, "+01:00"),
        ("IST", {"lang": "hi"}, "+05:30"),
        ("IST", {"lang": "en"}, ""),
        ("CST", {"lang": "zh"}, "+08:00"),
        ("CST", {"lang": "en"}, "-06:00"),
    ],
)
def test_a_time_gets_its_right_zone_or_none(zone, cells, offset):
    assert dates(f"Tue, 02 Jun 2026 07:05:00 {zone}", **cells) == [f"2026-06-02T07:05:00{offset}"]


def test_buddhist_years_are_read_and_other_eras_get_no_day():
    months = "ม.ค. ก.พ. มี.ค. เม.ย. พ.ค. มิ.ย. ก.ค. ส.ค. ก.ย. ต.ค. พ.ย. ธ.ค."
    assert dates(*(f"16 {month} 68" for month in months.split())) == [f"2025-{n:02}-16" for n in range(1, 13)]
    leap_day = ["2567-02-29", "29/02/2567", "๒๙ กุมภาพันธ์ พ.ศ. ๒๕๖๗", "29 Feb 2567"]
    assert dates(*leap_day) + dates("29/02/67", lang="th") == ["2024-02-29"] * 5
    unknown = ["16/06/68", "16 มี.ค. 26", "令和7年6月16日", "民國114年6月16日", "۱۴۰۴/۱۲/۱۱", "27 رمضان 1447"]
    assert dates(*unknown) == [""] * len(unknown)


def test_the_time_of_an_update_stands_in_only_for_a_missing_date(capsys):
    rows = [{"text": "a", "published": date, "modified": "2026-03-05"} for date in ("2026-03-03", "", "soon")]
    found = [(entry.date, entry.updated) for entry in read_articles([*rows, {"text": "a", "date": "2026-03-03"}])]
    assert found == [("2026-03-03", "2026-03-05"), *[("2026-03-05", "2026-03-05")] * 2, ("2026-03-03", "")]
    assert "1 row(s) have a date that names no day, so their update's was taken: rows 3" in capsys.readouterr().err


def test_the_articles_language_settles_a_month_that_two_languages_share():
    assert dates("3 listopada 2024", lang="pl") + dates("3 listopada 2024", lang="hr") == ["2024-11-03", "2024-10-03"]


def test_a_file_shows_the_order_of_its_dates(capsys):
    found = dates("Tue 12/03/2024", "10:30 12/03/2024", "25/04/2024", "", "NaT")
    assert found == ["2024-03-12", "2024-03-12T10:30:00", "2024-04-25", "", ""]
    assert dates("03/04/2024", "4/25/24 10:00") == ["2024-03-04", "2024-04-25T10:00:00"]
    assert dates("03/04/24", "25/04/24") == ["2024-04-03", "2024-04-25"]
    assert not capsys.readouterr().err
    assert dates("03/04/2024") == dates("24-03-04") == [""]
    assert dates("03/04/2024", "25/04/2024", "04/25/2024") == ["", "2024-04-25", "2024-04-25"]
    assert "1 row(s) have a date that could have its day, month and year in another" in capsys.readouterr().err


def test_what_names_no_day_is_left_empty_and_counted(capsys):
    vague = ["2024", "April 2024", "Tuesday", "2024-02-30", "3 hours ago", "2 days 3 hours ago", "Mar 5", "Mar 5 10:30"]
    vague += ["0001-01-01", "1970-01-01T00:00:00Z", "0000-00-00 00:00:00", 0, "9" * 400]
    assert dates(*vague) == [""] * len(vague)
    assert f"{len(vague)} row(s) have a date that names no day" in capsys.readouterr().err


@given(
    st.lists(st.dates(datetime.date(2001, 1, 1), datetime.date(2030, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%m-%d-%y", "%Y%m%d"]),
)
def test_a_date_gets_its_right_day_or_none(days, form):
    for day, found in zip(days, dates(*(day.strftime(form) for day in days)), strict=True):
        assert found in ("", day.isoformat())


def test_a_date_that_the_user_gives():
    assert parse_date("3 March 2026") == parse_date(datetime.date(2026, 3, 3)) == "2026-03-03"
    assert instant("2026-03-03T23:00:00-08:00") > instant("2026-03-04")
    for unclear in ("03/04/2026", "yesterday", ""):
        with pytest.raises(InputError, match=r"`since` .*; write it as YYYY-MM-DD"):
            parse_date(unclear, "`since`")
