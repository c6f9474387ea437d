"""Store an index and scores of the newest ready model: `python -m tests.stored.make_news`. Run once for each."""

from pathlib import Path

import semtasks
from semtasks.data.samples import SAMPLES
from semtasks.data.writing import write_rows
from semtasks.run import ready
from semtasks.stories.index import FORMAT_VERSION
from tests.helpers import rows_of

if __name__ == "__main__":
    folder = Path(__file__).parent / f"index-{FORMAT_VERSION}-{ready.STORIES.name}"
    folder.mkdir()
    write_rows(folder / "articles.jsonl", (), rows_of(SAMPLES / "articles.jsonl")[:10])
    index = semtasks.embed(folder / "articles.jsonl", out=folder / "index", precision="fp32")
    semtasks.group(index, out=folder / "stories.csv")
    semtasks.search(index, query=folder / "articles.jsonl", out=folder / "found.csv", precision="fp32")
