"""Messages name settings and arguments as Python does, in backticks. On the command line they become flags."""

import re
from collections.abc import Iterator
from functools import cache

from typer import Typer
from typer.main import get_command

from semtasks.run.settings import Settings

_NAMED = re.compile(r"`(?P<name>[a-z][a-z0-9_]*)(?:=(?P<value>[^`]+))?`")
_ENTRY = re.compile(r"""["']?(\w+)["']?: ["']?([^,}"']+)["']?""")
_WORDS = {"None": "none", "True": "true", "False": "false"}


def as_flags(app: Typer, message: str) -> str:
    """`max_length=128` becomes --max-length 128, and `columns={"text": NAME}` becomes --column text=NAME.

    A setting without a flag of its own, such as `dropout=0.1`, becomes --set dropout=0.1.
    """

    def respell(match: re.Match[str]) -> str:
        flags, name, value = _flags(app), match["name"], match["value"] and match["value"].strip("\"'")
        spellings = flags.get(name) or flags.get(name.removesuffix("s"))
        if not spellings:
            return f"--set {name}={_WORDS.get(value, value)}" if value and _is_setting(name) else match.group()
        flag = spellings[0]
        if value in (None, "True"):
            return flag
        if value == "False":
            return spellings[-1] if len(spellings) > 1 else f"no {flag}"
        if value.startswith("{"):
            return " ".join(f"{flag} {key}={entry}" for key, entry in _ENTRY.findall(value))
        return f"{flag} {value}"

    return _NAMED.sub(respell, message)


def _is_setting(name: str, kind: type[Settings] = Settings) -> bool:
    """A head's own are known once it is imported, as it is before any message can name them."""
    return name in kind.model_fields or any(_is_setting(name, subclass) for subclass in kind.__subclasses__())


@cache
def _flags(app: Typer) -> dict[str, list[str]]:
    """Each option's flag, and its opposite if it has one, under the flag's own name and its parameter's."""
    return dict(_options(get_command(app)))


def _options(command: object) -> Iterator[tuple[str, list[str]]]:
    for parameter in getattr(command, "params", ()):
        spellings = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("--")]
        if spellings:
            yield parameter.name, spellings
            yield spellings[0].removeprefix("--").replace("-", "_"), spellings
    for subcommand in getattr(command, "commands", {}).values():
        yield from _options(subcommand)
