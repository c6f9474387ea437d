"""A list or mapping that was printed into a cell of text, as JSON, by Python or by numpy."""

import ast
import json
import re
import warnings

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<value>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[-+]?[\d.]++(?:[eE][-+]?\d+)?|None|True|False|nan)
        |(?P<type>,\s*dtype=[\w'<>]+)
        |(?P<opening>(?:array|list|np\.\w+)?\(|[\[{])
        |(?P<closing>[)\]}])
        |(?P<between>[,:])
    )""",
    re.VERBOSE,
)


def parse(text: str) -> object:
    """The value that `text` spells, or `text` itself if it spells none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*invalid (octal )?escape sequence")  # the backslash is kept as text
            return ast.literal_eval(_as_python(text.strip()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def _as_python(text: str) -> str:
    """numpy leaves out the commas of ['a' 'b'], which Python would read as one string, and writes array(...)."""
    source, at, depth, previous = [], 0, 0, None
    while at < len(text):
        token = _TOKEN.match(text, at)
        if not token or not token.lastgroup:
            raise ValueError
        kind, spelling, at = token.lastgroup, token[token.lastgroup], token.end()
        if kind == "type":
            continue
        if previous in ("value", "closing") and kind in ("value", "opening"):
            if not depth:
                raise ValueError
            source.append(",")
        depth += (kind == "opening") - (kind == "closing")
        source.append(spelling[-1] if kind == "opening" else "None" if spelling == "nan" else spelling)
        previous = kind
    return "".join(source)


def unpacked(cell: object) -> object:
    """A cell as the list or mapping that it spells. Any other cell is left as it is."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")) and cell.rstrip().endswith(("]", "}")):
        value = parse(cell)
        return value if isinstance(value, list | dict) else cell
    return cell
