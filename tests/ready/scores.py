"""`make news-scores`: a model on translations and on the three labelled collections, beside community_detection."""

import argparse
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer, util

import semtasks
from semtasks import registry
from semtasks.data.records.articles import ArticleFile
from semtasks.data.writing import write_rows
from semtasks.evaluation.bcubed import bcubed
from semtasks.evaluation.metrics import show
from tests.helpers import SHARED

COLLECTIONS = ("giveme5w1h", "ecbplus", "ntrex")


def communities(vectors, threshold):
    labels = np.arange(len(vectors))  # an article in no community is a story of its own
    for members in util.community_detection(vectors, threshold, min_community_size=2):
        labels[members] = members[0]
    return labels.tolist()


def translations(file, index, work):
    """Every article is scored against every English one."""
    entries = {entry.id: entry for entry in ArticleFile(file).entries("text", "story")}
    english = [
        {"id": e.id, "title": e.article.title, "text": e.article.text, "lang": "en"}
        for e in entries.values()
        if e.article.language == "en"
    ]
    write_rows(work / "english.jsonl", (), english)
    found = semtasks.search(index, query=work / "english.jsonl", top=len(entries))
    found["lang"] = [entries[name].article.language for name in found.id]
    found["same"] = [entries[a].story == entries[b].story for a, b in zip(found.query_id, found.id, strict=True)]
    print(found.pivot_table("Overall", "same", "lang").round(2).to_string(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="holds stories/")
    parser.add_argument("--model", default="news")
    parser.add_argument("--work", type=Path, default="runs/news-scores", help="keeps the indexes")
    options = parser.parse_args()
    peer = SentenceTransformer(registry.lookup("minilm-multilingual").checkpoint)
    for name in COLLECTIONS:
        file = options.data / "stories" / f"{name}.jsonl"
        index = semtasks.embed(file, out=options.work / f"{name}.index", model=options.model)
        ours = semtasks.evaluate(file, predictions=semtasks.group(index, out=options.work / f"{name}.csv").path)
        entries = ArticleFile(file).entries("text", "story")
        theirs = bcubed([e.story for e in entries], communities(peer.encode([e.article.whole for e in entries]), 0.65))
        figures = [
            show(ours.score, ours.ci95, 3),
            *(show(x, digits=3) for x in (ours.precision, ours.recall, theirs.score)),
        ]
        print("{}: F1 {}, precision {}, recall {}; community_detection {}".format(name, *figures), flush=True)
    translations(file, index, options.work)
