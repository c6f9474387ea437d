"""The `semtasks` command: its subcommands, and how failures become messages and exit statuses."""

import io
import os
import signal
import sys
from functools import partial

import typer

from semtasks import console
from semtasks.cli import (
    backtranslate,
    compare,
    data,
    evaluate,
    export,
    models,
    predict,
    reproduce,
    rerank,
    runs,
    stories,
    submit,
    sweep,
    train,
)
from semtasks.cli.spelling import as_flags
from semtasks.errors import InputError, SemtasksError

app = typer.Typer(
    help="Group news into stories, and train and score encoders on news similarity and cloze multiple choice.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(stories.group)
app.command()(stories.search)
app.command()(stories.embed)
app.command("train-mc")(train.train_mc)
app.command("train-sim")(train.train_sim)
app.command()(sweep.sweep)
app.command()(runs.runs)
app.command()(predict.predict)
app.command()(evaluate.evaluate)
app.command()(compare.compare)
app.command()(submit.submit)
app.command()(export.export)
app.command()(rerank.rerank)
app.command("augment-backtranslate")(backtranslate.backtranslate)
app.add_typer(data.app, name="data")
app.command()(models.models)
app.command()(reproduce.reproduce)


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
