"""The results as Markdown, LaTeX, CSV and a plot, each with the statement of what was really used."""

import re
import textwrap
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure
from tabulate import LATEX_ESCAPE_RULES, tabulate

from semtasks import console
from semtasks.data.writing import write, write_rows, write_text
from semtasks.evaluation.charts import BLUE, GREY, drawing, whiskers
from semtasks.evaluation.metrics import show
from semtasks.experiments.tables import Cell, Table

_LATEX = LATEX_ESCAPE_RULES | {"|": r"\textbar{}", "±": r"$\pm$"}
_MARKUP = re.compile(r"[<>&$*`\\~]|\]\(|\b_|_\b")


def spread_words(seeds: int) -> str:
    return "one seed's, with its 95% interval" if seeds == 1 else f"the mean and standard deviation of {seeds} seeds"


def _figure(cell: Cell, digits: int) -> str:
    if cell.reason:
        return "not run"
    if cell.spread is not None:
        return f"{show(cell.mean, digits=digits)} ± {cell.spread:.{digits}f}"
    return show(cell.mean, cell.ci95, digits)


def _entries(table: Table, cell: Cell) -> dict[str, str]:
    """What a cell shows, under each of its headings."""
    digits = 2 if table.percent else 4 if table.grid else 3
    entries = {cell.column: _figure(cell, digits)}
    if any(other.paper is not None for other in table.cells):
        paper = "" if cell.paper is None else f"{cell.paper:.{digits}f}"
        entries = {f"{cell.column}, ours": entries[cell.column], f"{cell.column}, paper": paper}
    if table.compared_with:
        which = f"{cell.column}: " * (len(table.columns) > 1)
        gap = show(cell.difference.value, cell.difference.ci95, digits) if cell.difference else ""
        entries |= {f"{which}Difference from {table.compared_with}": gap, f"{which}Verdict": cell.verdict}
    return entries


def _grid(table: Table, style: str, text: Callable[[str], str]) -> str:
    rows = [
        [
            *(row[0].varied or {"System": row[0].row, "Model": row[0].model}).items(),
            *(entry for cell in row for entry in _entries(table, cell).items()),
        ]
        for row in table.rows
    ]
    header = [text(heading) for heading, _ in rows[0]]
    return tabulate([[text(value) for _, value in row] for row in rows], header, style, disable_numparse=True)


def _notes(table: Table) -> list[str]:
    rows: dict[tuple[str, str], dict[str, None]] = {}
    for cell in table.cells:
        for caveat in cell.counts.caveats if cell.scores else []:
            rows.setdefault((cell.column, caveat), {})[cell.row] = None
        if cell.reason:
            rows.setdefault(("Not run", console.spelled(cell.reason)), {})[cell.row] = None
    notes = [f"{what} ({'; '.join(names)}): {note}" for (what, note), names in rows.items()]
    return [*filter(None, [table.note]), *notes]


def _as_text(value: str) -> str:
    """Words that Markdown would read as markup become code, which reads the same in a terminal and on a page."""
    parts = []
    for markup, words in groupby(value.split(), lambda word: bool(_MARKUP.search(word))):
        part = " ".join(words)
        fence, space = "`" * (part.count("`") + 1), " " * ("`" in part)
        parts.append(f"{fence}{space}{part}{space}{fence}" if markup else part)
    return " ".join(parts)


def _markdown(title: str, tables: Sequence[Table], statement: Sequence[str]) -> str:
    blocks = [f"# {title}", _as_text(statement[0])]
    for table in tables:
        grid = _grid(table, "github", lambda value: _as_text(value).replace("|", "\\|"))
        blocks += [f"## {_as_text(table.title)}", grid, *map(_as_text, _notes(table))]
    blocks += ["## What was really used", "\n".join(f"- {_as_text(line)}" for line in statement[1:])]
    return "\n\n".join(blocks) + "\n"


def _latex(tables: Sequence[Table], statement: Sequence[str]) -> str:
    def text(value: str) -> str:
        # After a row's end, these two would be read as options of the line break.
        return "{}" * value.startswith(("[", "*")) + "".join(_LATEX.get(character, character) for character in value)

    lines = [f"% {' '.join(line.split())}" for line in statement]
    for table in tables:
        caption = text(" ".join([f"{table.title}.", statement[0], *_notes(table)]))
        lines += ["", r"\begin{table}", r"\centering", _grid(table, "latex_raw", text)]
        lines += [rf"\caption{{{caption}}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _csv_row(table: Table, cell: Cell, folder: Path, headline: str) -> dict[str, object]:
    low, high = cell.ci95 if cell.ci95 and len(cell.scores) == 1 else (None, None)
    row: dict[str, object] = {"table": table.name, "system": cell.row, "column": cell.column, "ours": cell.mean}
    row |= {"paper": cell.paper, "ci95_low": low, "ci95_high": high, "sd": cell.spread, "seeds": len(cell.scores)}
    row |= {
        "model": cell.model,
        "trained_on": cell.train,
        "scored_on": cell.data,
        "not_run": console.spelled(cell.reason),
    }
    row |= {"profile": headline, "run": ";".join(job.path.relative_to(folder).as_posix() for job in cell.jobs)}
    value, interval, p = cell.difference or (0.0 if cell.verdict else None, None, None)
    low, high = interval or (None, None)
    row |= {"difference": value, "difference_low": low, "difference_high": high, "p": p, "verdict": cell.verdict}
    row |= {"left_out": cell.counts.trained_on, "filled": cell.counts.filled}
    return row | {name: value for name, value in cell.varied.items() if name not in row}


def _draw(table: Table, panel: SubFigure) -> None:
    cells, places = table.cells, np.arange(len(table.cells))
    axes, *beside = panel.subplots(1, 1 + bool(table.compared_with), sharey=True, squeeze=False)[0]
    panel.suptitle(table.title, fontsize=10)
    values, errors = whiskers([(cell.mean, cell.interval) for cell in cells])
    axes.errorbar(values, places, xerr=errors, fmt="o", color=BLUE, elinewidth=1, label="ours")
    if any(cell.paper is not None for cell in cells):
        axes.plot(np.array([c.paper for c in cells], float), places, "D", color="#c2571a", markersize=4, label="paper")
    names = [f"{c.row}{f', {c.column}' * (len(table.columns) > 1)}{' (not run)' * bool(c.reason)}" for c in cells]
    axes.set_yticks(places, [textwrap.shorten(name, 70, placeholder="…") for name in names])
    axes.set(ylim=(len(places) - 0.5, -0.5))
    for gaps in beside:
        values, errors = whiskers(
            [c.difference[:2] if c.difference else (0 if c.verdict else None, None) for c in cells]
        )
        gaps.errorbar(values, places, xerr=errors, fmt="o", color=BLUE, elinewidth=1)
        gaps.axvline(0, color=GREY, linestyle="--")
        gaps.set_xlabel(f"Difference from {table.compared_with}, 95% interval")
        axes.set_xlabel("Accuracy" if table.task == "mc" else "Pearson")
    for each in (axes, *beside):
        each.grid(alpha=0.25)
        each.locator_params("x", nbins=5)


def _plot(tables: Sequence[Table], headline: str, path: Path) -> None:
    heights = [len(table.cells) + 4 for table in tables]
    with drawing():
        figure = Figure(figsize=(9, 0.2 * sum(heights) + 1), layout="constrained")
        figure.suptitle(textwrap.fill(headline, 120), fontsize=9)
        for table, (panel,) in zip(
            tables, figure.subfigures(len(tables), squeeze=False, height_ratios=heights), strict=True
        ):
            _draw(table, panel)
        if both := next((axes for axes in figure.axes if "paper" in axes.get_legend_handles_labels()[1]), None):
            figure.legend(*both.get_legend_handles_labels(), loc="outside lower center", ncols=2)
        figure.savefig(path, format="png", dpi=110)


def write_all(folder: Path, title: str, tables: Sequence[Table], statement: Sequence[str]) -> str:
    """Returns the Markdown. The statement's first line is its headline, which goes wherever the numbers go."""
    text = _markdown(title, tables, statement)
    write_text(folder / "tables.md", text)
    write_text(folder / "tables.tex", _latex(tables, statement))
    rows = [_csv_row(table, cell, folder, statement[0]) for table in tables for cell in table.cells]
    write_rows(folder / "tables.csv", list(rows[0]), rows)
    write(folder / "tables.png", lambda path: _plot(tables, statement[0], path))
    console.note(f"\nWrote tables.md, .csv, .tex and .png in {folder}")
    return text
