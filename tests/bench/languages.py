"""`make languages`: the bi head on a language, and on pairs across languages, that training did not see."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import semtasks
from semtasks.data.records.reading import DataFile
from semtasks.data.records.splitting import article_groups
from tests.helpers import SHARED

FOLDS = 4
SETTINGS = {"recipe": "fast", "max_length": 128}


def save(rows, path):
    rows.to_csv(path, index=False)
    return path


def predictions(run, rows, folder):
    out = semtasks.predict(save(rows, folder / "scored.csv"), model=run, out=folder / "predicted.csv")
    return pd.read_csv(out, dtype={"pair_id": str})


def show(title, rows, predicted, folder):
    result = semtasks.evaluate(save(rows, folder / "gold.csv"), predictions=save(predicted, folder / "found.csv"))
    error = predicted.Overall.mean() - rows.Overall.astype(float).mean()
    print(f"| {title} | {result.n} | {result.score:.3f} [{result.ci95[0]:.3f}, {result.ci95[1]:.3f}] | {error:+.2f} |")


def main(data, language, folder):
    pairs = pd.concat(pd.read_csv(data / f"news/{n}.csv", dtype=str, keep_default_na=False) for n in ("train", "dev"))
    is_across, is_unseen = pairs.url1_lang != pairs.url2_lang, pairs.url1_lang == language
    across, unseen, rest = pairs[is_across], pairs[is_unseen & ~is_across], pairs[~is_across & ~is_unseen]

    def train(rows, scored, **more):
        """Training drops nothing, so pairs that share an article with the scored ones are left out here."""
        articles = {*scored.text1, *scored.text2}
        rows = rows[~rows.text1.isin(articles) & ~rows.text2.isin(articles)]
        files = {"train": save(rows, folder / "train.csv"), "dev": save(scored[:8], folder / "dev.csv")}
        return semtasks.train_sim(out=folder / "run", overwrite=True, keep="last", **files, **SETTINGS | more).path

    print("| Pairs | Rows | Pearson | Mean error |\n| --- | --- | --- | --- |")
    run = train(rest.sample(800, random_state=0), pd.concat([unseen, across]))
    show(f"{language}, left out of training", unseen, predictions(run, unseen, folder), folder)
    show("Across languages, none in training", across, predictions(run, across, folder), folder)
    folds = np.zeros(len(across), int)
    for number, group in enumerate(article_groups(list(DataFile(save(across, folder / "across.csv"))))):
        folds[group] = number % FOLDS
    found = []
    for fold in range(FOLDS):
        held, others = across[folds == fold], pd.concat([rest.sample(200, random_state=0), across[folds != fold]])
        found.append(predictions(train(others, held, train_layers=0), held, folder))
    show(f"Across languages, {FOLDS}-fold cross-validation", across, pd.concat(found), folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="holds news/")
    parser.add_argument("--language", default="tr", help="the one to leave out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.data, options.language, Path(scratch))
