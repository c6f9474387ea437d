from story_texts import CRANE

from semtasks.data.records import Article, Entry
from semtasks.stories.intake import boilerplate

HEADLINES = [
    "Storm tears the roof off a primary school in Aberfeld",
    "Pension funds sell their shares in a copper mine",
    "Violinist returns a borrowed instrument after forty years",
    "Beavers are back on the river Ome, say rangers",
    "Tram drivers reject the latest offer on pay",
]
FANCIFUL = ["Terror among the trolleys", "Our leaders are failing us", "A narrow escape at lunchtime"]


def stripped(articles):
    found = boilerplate.find(articles)
    return [boilerplate.strip(article, found) for article in articles]


def test_menus_footers_and_outlets_names_are_boilerplate():
    bodies = [f"{headline}, and there will be more about this later." for headline in HEADLINES]
    dressed = [f"Home | Sport | Weather\n{body} Cookies help us to deliver our services." for body in bodies]
    assert [article.text for article in stripped([*map(Article, dressed)])] == bodies
    titled = [Article(text, f"{title} - The Daily Lamp") for title, text in zip(HEADLINES, dressed, strict=True)]
    assert stripped(titled) == [*map(Article, bodies, HEADLINES)]
    named = [Article(f"{headline} | Outlet {number}") for headline in HEADLINES for number in range(8)]
    assert {article.text for article in stripped(named)} == set(HEADLINES)


def test_a_reprinted_text_is_no_boilerplate_whatever_its_titles_and_credits():
    titles = ["Crane falls on Valdmere shop", "Shoppers hurt as cables snap", "Inspectors had passed the machine"]
    credits = ["By Lamp staff", "Courtesy of the Wire", "Additional reporting from Tellin"]
    for articles in (
        [Article(CRANE, title) for title in [titles[0], *FANCIFUL]],
        [Article(f"{CRANE}\n{CRANE.replace(' a ', ' one ').upper()}", title) for title in FANCIFUL],
        [Article(f"{CRANE}\n{footer}, as you can see in it.") for footer in HEADLINES],
        [Article(CRANE, title) for title in titles],
        [Article(f"{credit}\n{CRANE}") for credit in credits],
    ):
        assert not boilerplate.find(articles)


def test_a_placeholder_under_two_unrelated_titles_leaves_only_the_titles():
    for blurb, titles in (
        ("Sign in to read this. It takes a minute, and you can stop at any time.", HEADLINES[:2]),
        ("本文仅供会员阅读。请登录后继续。", ["暴风掀翻小学屋顶", "养老基金出售铜矿股份"]),
        ("هذا المحتوى متاح للمشتركين فقط.", ["عاصفة تقتلع سقف مدرسة ابتدائية", "صناديق التقاعد تبيع أسهم النحاس"]),
    ):
        assert [article.text for article in stripped([Article(blurb, title) for title in titles])] == titles


def test_an_article_is_never_stripped_to_nothing():
    article = Article("Cookies help us.", "", "en")
    assert boilerplate.strip(article, {boilerplate.key(article.text)}) == article


def test_an_outlets_own_name_is_cut_from_a_single_article():
    entry = Entry("", Article("Ferry aground  The Lamp", "Ferry aground - the lamp", "en"), source="The Lamp")
    assert boilerplate.without_outlet(entry) == Article("Ferry aground", "Ferry aground", "en")
