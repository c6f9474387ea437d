from contextlib import closing, contextmanager

from semtasks.stories.store.index import Index


@contextmanager
def reading(path):
    with closing(Index.open(path)) as index, index.reading():
        yield index


def held(collection):
    """All that came of each article, by its id."""
    with reading(collection.path) as index:
        return {article.id: article.entries for article in index.record.articles(index.record.positions())}
