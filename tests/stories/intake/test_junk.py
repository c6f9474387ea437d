import pytest
from story_texts import CRANE, ROWS

from semtasks import Collection

NOTICES = [
    {"title": "Seite nicht gefunden", "text": "Die angeforderte Seite existiert leider nicht mehr."},
    {"title": "Sind Sie ein Mensch?", "text": "Bitte bestätigen Sie, dass Sie kein Roboter sind."},
    {"title": "Just a moment", "text": "We must check your browser first. Reference 7y0SfeN7."},
    {"text": "页面不存在或已被删除，错误代码404。"},
    {"text": "عذرا، الصفحة التي تبحث عنها غير موجودة."},
    {"title": "", "text": ""},
]
NEWS = [
    "Hackers knock the tax office's website offline",
    "Mandela dies",
    "Flood toll rises to {}",
    "Velden reports {},583 new cases",
    "央行宣布降息0.{}个百分点",
    "消防士{}人が消火にあたる",
    "น้ำท่วม{}จังหวัดทางภาคใต้",
    "ارتفاع عدد ضحايا الفيضان إلى {}",
]


def on_day(day, **row):
    return {"url": f"https://a.example/{abs(hash(str(row)))}-{day}", "date": f"2026-01-0{day}", **row}


@pytest.mark.pretrained
def test_what_reads_as_a_notice_is_junk_and_daily_figures_are_not(news):
    collection = Collection(model=news)
    days = [on_day(day, title=title.format(day)) for title in NEWS[2:] for day in (1, 2, 3)]
    collection.add([*NOTICES, *days, *({"title": title} for title in NEWS[:2] * 3)])
    found = collection.articles()
    assert found.junk.tolist() == [True] * len(NOTICES) + [False] * (len(found) - len(NOTICES))
    assert found.story_size[found.junk].max() == 1


def test_the_very_same_text_at_link_after_link_turns_out_to_be_junk_and_leaves_its_story(small):
    collection = Collection(model=small)
    for day in (1, 2, 3):
        collection.add([on_day(day, text="Purple herons dream of teapots."), ROWS[day]])
    found = collection.articles()
    assert found.junk.tolist() == [True, False] * 3 and set(found.story_size[found.junk]) == {1}
    assert not set(found.story[found.junk]) & set(collection.stories().story)


def test_one_article_under_tracking_links_in_sections_or_at_many_outlets_is_no_junk(small):
    for link in ("https://a.example/crane?unheard_of={}", "https://a.example/{}/crane", "https://{0}.example/{0}"):
        rows = [{"text": CRANE, "url": link.format(day), "date": f"2026-01-0{day}"} for day in range(1, 7)]
        assert not Collection.of(rows, model=small).articles().junk.any()
