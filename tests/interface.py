"""The public interface as plain data, so that a release's can be stored and later ones compared with it."""

import dataclasses
import inspect
import typing

import typer

import semtasks
from semtasks.cli.app import app


def _parameters(function):
    """Only a parameter that can be given by position has one."""
    return {
        name: f"{position if p.kind is p.POSITIONAL_OR_KEYWORD else p.kind.name}, "
        + ("required" if p.default is p.empty else repr(p.default))
        for position, (name, p) in enumerate(inspect.signature(function).parameters.items())
    }


def _members(kind):
    kind = next(iter(typing.get_args(kind)), kind)
    if not dataclasses.is_dataclass(kind):
        return {"type": getattr(kind, "__name__", str(kind))}
    names = {field.name for field in dataclasses.fields(kind)} | {name for name in vars(kind) if name[0] != "_"}
    return dict.fromkeys(sorted(names), "member")


def _commands(command, path):
    yield (
        path,
        {
            spelling: f"{'required' if flag.required else repr(flag.default)}{', repeatable' * flag.multiple}"
            for flag in command.params
            for spelling in [*flag.opts, *flag.secondary_opts]
        },
    )
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{path} {name}")


def describe_interface():
    found = dict(_commands(typer.main.get_command(app), "semtasks"))
    for name in semtasks.__all__:
        export = getattr(semtasks, name)
        if inspect.isclass(export) and issubclass(export, Exception):
            found[name] = {base.__name__: "base" for base in export.__mro__}
            continue
        found[name] = _parameters(export)
        if inspect.isfunction(export):
            found[f"{name} returns"] = _members(inspect.signature(export).return_annotation)
    return found
