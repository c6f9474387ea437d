import pytest

from semtasks.data.records import Article, Pair

SHORT = Article("Madonna cancels tour")
ENGLISH = Article("The bridge stays closed after the flood.")
GERMAN = Article("Die Brücke bleibt nach dem Hochwasser gesperrt.")


def test_a_few_words_have_a_likely_language_but_no_sure_one():
    assert SHORT.language_code and (SHORT.sure_language_code, GERMAN.sure_language_code) == ("", "de")
    assert Article(SHORT.text, language="German").sure_language_code == "de"


def test_a_few_words_take_the_language_of_the_other_article_if_they_fit_it():
    assert SHORT.language_code != "en" and Pair("", SHORT, ENGLISH).language_codes == ("en", "en")
    assert Pair("", ENGLISH, GERMAN).language_codes == ("en", "de")
    assert Pair("", Article(SHORT.text, language="it"), GERMAN).language_codes == ("it", "de")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Recipe for banana bread", "en"),
        ("Ice hockey final", "en"),
        ("Tuilte i gCorcaigh tar éis na stoirme", "ga"),
        ("台风登陆广东", "zh"),
        ("فيضانات في الخرطوم", "ar"),
    ],
)
def test_a_short_text_is_in_a_rare_language_only_on_good_evidence(text, wanted):
    assert Article(text).language_code == wanted
