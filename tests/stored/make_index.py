"""Store an index of the newest format and ready model: `python -m tests.stored.make_index`. Run once for each."""

from pathlib import Path

import semtasks
from semtasks.data.samples import SAMPLES
from semtasks.data.writing import write_rows
from semtasks.stories.models import story_model
from semtasks.stories.store.index import FORMAT_VERSION
from tests.helpers import rows_of

if __name__ == "__main__":
    folder = Path(__file__).parent / f"index-{FORMAT_VERSION}-{story_model(None).name}"
    folder.mkdir()
    *rows, removed = rows_of(SAMPLES / "articles.jsonl")[:11]
    write_rows(folder / "articles.jsonl", (), rows)
    feeds = folder / "feeds.opml"
    feeds.write_text('<opml version="2.0"><body><outline xmlUrl="https://example.org/feed.xml"/></body></opml>\n')
    with semtasks.Collection(folder / "index", precision="fp32") as news:
        news.add([rows[0] | {"text": rows[0]["text"][:80]}])
        news.add([*rows, removed])
        news.remove(removed["id"])
        news.correct(apart=("a01", "a10"))
        news.follow(feeds)
        news.watch("flood", match="Douro")
        news.digest("flood")
    feeds.unlink()
    semtasks.group(folder / "index", out=folder / "stories.csv")
    semtasks.search(folder / "index", query=folder / "articles.jsonl", out=folder / "found.csv", precision="fp32")
