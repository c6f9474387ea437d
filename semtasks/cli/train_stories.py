"""`train-stories`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions


@flags.reads_articles
def train_stories(
    *,
    train: Annotated[list[str], Option(metavar="FILE", help="Articles with a story column. Repeatable.")],
    out: Annotated[str, Option(metavar="RUN", help="The run folder to create.")],
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Stories to score on (default: the latest fifth, held out).")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="ENCODER", help="An encoder, or a run of train-stories to go on from.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Start from no scorer. That needs many thousands of articles.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same result.")] = 42,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    skip_unlabelled: Annotated[bool, Option("--skip-unlabelled", help="Leave out rows without a story.")] = False,
    precision: flags.Precision = "auto",
    device: flags.Device = "auto",
    batch_size: flags.BatchSize = 32,
    read: ReadOptions,
) -> None:
    """Fit the scorer that groups articles to your own stories."""
    from semtasks.run.stories import StoryFolder
    from semtasks.stories.training.card import SCORE_COLUMNS, score_rows

    run = semtasks.train_stories(
        train,
        out=out,
        dev=dev,
        model=model,
        from_scratch=from_scratch,
        seed=seed,
        overwrite=overwrite,
        read=replace(read, skip_unlabelled=skip_unlabelled),
        precision=precision,
        device=device,
        batch_size=batch_size,
    )
    record, _ = StoryFolder(run.path).read()
    console.table(SCORE_COLUMNS, score_rows(record))
    if run.score < run.ready_score:
        console.warn("the ready model does better on the held-out stories; keep it, or label more")
    console.note(f"Saved. Next: semtasks group ARTICLES --model {run.path} --out stories.csv")
