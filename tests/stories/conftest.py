import pytest

import semtasks


@pytest.fixture(scope="session")
def news():
    """The encoder of the ready model, loaded once."""
    return semtasks.load("granite-multilingual", task="sim", precision="fastest")


@pytest.fixture(scope="session")
def small(runs):
    """For all that does not depend on what the vectors mean."""
    return semtasks.load(runs("bi"))


@pytest.fixture
def embedded(monkeypatch):
    """The texts that are embedded."""
    texts, real = [], semtasks.Model.vectors

    def vectors(self, articles, *arguments, **options):
        texts.extend(article.whole for article in articles)
        return real(self, articles, *arguments, **options)

    monkeypatch.setattr(semtasks.Model, "vectors", vectors)
    return texts
