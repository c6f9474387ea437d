"""The table on the card of news-1: the mean score of NTREX-128's translations against the English originals."""

import argparse
from pathlib import Path

import pandas as pd

import semtasks
from tests.helpers import SHARED
from tests.ready import feeds


def main(data):
    articles = pd.DataFrame(feeds.read(data, "stories/ntrex"))[["title", "text", "lang", "story"]]
    pairs = articles[articles.lang == "en"].merge(articles[articles.lang != "en"], "cross", suffixes=("1", "2"))
    pairs["against"] = (pairs.pop("story1") == pairs.pop("story2")).map({True: "its own", False: "the others"})
    pairs["score"] = semtasks.load("news-1").predict(pairs.drop(columns="against"), progress=True).Overall
    print(pairs.pivot_table("score", "against", "lang2").round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="holds stories/")
    main(parser.parse_args().data)
