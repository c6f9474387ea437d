from semtasks.data.records import Article, Pair

SHORT = Article("Tesla recalls Model S")
ENGLISH = Article("The bridge stays closed after the flood.")
GERMAN = Article("Die Brücke bleibt nach dem Hochwasser gesperrt.")


def test_a_few_words_have_a_likely_language_but_no_sure_one():
    assert SHORT.language_code and (SHORT.sure_language_code, GERMAN.sure_language_code) == ("", "de")
    assert Article(SHORT.text, language="German").sure_language_code == "de"


def test_a_few_words_take_the_language_of_the_other_article_if_they_fit_it():
    assert SHORT.language_code != "en" and Pair("", SHORT, ENGLISH).language_codes == ("en", "en")
    assert Pair("", ENGLISH, GERMAN).language_codes == ("en", "de")
    assert Pair("", Article(SHORT.text, language="it"), GERMAN).language_codes == ("it", "de")
