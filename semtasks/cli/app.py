"""The `semtasks` command: its subcommands, and how failures become messages and exit statuses."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import typer
from typer.core import TyperGroup

from semtasks import console
from semtasks.cli import (
    backtranslate,
    compare,
    data,
    evaluate,
    export,
    following,
    keeping,
    models,
    predict,
    reproduce,
    rerank,
    runs,
    stories,
    submit,
    sweep,
    train,
    train_stories,
    watching,
)
from semtasks.cli.spelling import as_flags
from semtasks.errors import InputError, SemtasksError

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

_JOBS: dict[str, dict[str, Callable[..., None]]] = {
    "Follow the news": {
        "follow": following.follow,
        "poll": following.poll,
        "embed": stories.embed,
        "stories": watching.stories,
        "search": stories.search,
        "watch": watching.watch,
        "digest": watching.digest,
        "group": stories.group,
    },
    "Keep an index": {
        "why": keeping.why,
        "versions": keeping.versions,
        "correct": keeping.correct,
        "regroup": keeping.regroup,
        "remove": keeping.remove,
    },
    "Predict and score": {
        "predict": predict.predict,
        "evaluate": evaluate.evaluate,
        "compare": compare.compare,
        "submit": submit.submit,
    },
    "Train": {
        "train-mc": train.train_mc,
        "train-sim": train.train_sim,
        "train-stories": train_stories.train_stories,
        "sweep": sweep.sweep,
        "runs": runs.runs,
        "reproduce": reproduce.reproduce,
        "models": models.models,
        "export": export.export,
    },
    "Prepare data": {"data": data.app, "rerank": rerank.rerank, "augment-backtranslate": backtranslate.backtranslate},
}


class _ByJob(TyperGroup):
    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        for job, names in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=_ByJob,
    help="Group news into stories, and train and score encoders on news similarity and cloze multiple choice.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _commands in _JOBS.values():
    for _name, _command in _commands.items():
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name)
        else:
            app.command(_name)(_command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.result(f"semtasks {version('semtasks')}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(False, "--version", is_eager=True, callback=_show_version, help="Show the version."),
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    # Otherwise Python would search the libraries' million objects for garbage as it exits, which takes a second.
    atexit.register(gc.freeze)
    # As Ctrl-C does, these then unwind the stack, which removes half-written files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # not under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that lacks a character still gets the result
    console.spell_with(partial(as_flags, app))
    try:
        app(arguments, prog_name="semtasks")
    except (SemtasksError, OSError) as error:
        if os.environ.get("SEMTASKS_DEBUG"):
            raise
        console.error(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
