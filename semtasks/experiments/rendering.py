"""The results as Markdown, LaTeX, CSV and a plot, each with the statement of what was really used."""

import html
import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from semtasks.data.writing import atomic, write_rows, write_text
from semtasks.evaluation.charts import BLUE, STYLE, whiskers
from semtasks.evaluation.metrics import show
from semtasks.experiments.cells import Cell, Table

_LATEX = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def _figure(cell: Cell, digits: int) -> str:
    if cell.reason:
        return "not run"
    if cell.spread is not None:
        return f"{show(cell.mean, digits=digits)} ± {cell.spread:.{digits}f}"
    return show(cell.mean, cell.ci95, digits)


def _grid(table: Table) -> list[list[str]]:
    digits = 2 if table.spec.task == "mc" else 3
    header = [
        "System",
        "Model",
        *(f"{name}, {who}" for name in table.spec.columns for who in ("ours", "paper")),
    ]
    return [header] + [
        [
            row[0].row,
            row[0].model,
            *(text for cell in row for text in (_figure(cell, digits), f"{cell.paper:.{digits}f}")),
        ]
        for row in table.rows
    ]


def _notes(table: Table) -> list[str]:
    failed: dict[str, dict[str, None]] = {}
    for cell in table.cells:
        if cell.reason:
            failed.setdefault(cell.reason, {})[cell.row] = None
    return [table.spec.note, *(f"Not run ({', '.join(rows)}): {reason}" for reason, rows in failed.items())]


def markdown(tables: Sequence[Table], statement: Sequence[str]) -> str:
    def text(value: str) -> str:
        return html.escape(value, quote=False).replace("|", "\\|").replace("$", "\\$").replace("](", "]\\(")

    lines = ["# Results beside the published figures", "", text(statement[0])]
    for table in tables:
        header, *rows = (f"| {' | '.join(map(text, row))} |" for row in _grid(table))
        lines += ["", f"## {table.spec.title}", "", header, "| --- " * len(_grid(table)[0]) + "|", *rows]
        lines += [line for note in _notes(table) for line in ("", text(note))]
    lines += ["", "## What was really used", "", *(f"- {text(line)}" for line in statement[1:])]
    return "\n".join(lines) + "\n"


def _latex(tables: Sequence[Table], statement: Sequence[str]) -> str:
    def text(value: str) -> str:
        return "".join(_LATEX.get(character, character) for character in value)

    lines = [f"% {' '.join(line.split())}" for line in statement]
    for table in tables:
        header, *rows = (" & ".join(map(text, row)) + r" \\" for row in _grid(table))
        caption = text(" ".join([f"{table.spec.title}.", statement[0], *_notes(table)]))
        columns = "ll" + "rr" * len(table.spec.columns)
        lines += [
            "",
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
            header,
            r"\hline",
        ]
        lines += [*rows, r"\hline", r"\end{tabular}", rf"\caption{{{caption}}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _csv_row(table: Table, cell: Cell, profile: str) -> dict[str, object]:
    low, high = cell.ci95 if cell.ci95 and len(cell.scores) == 1 and not cell.reason else (None, None)
    row = {
        "table": table.spec.name,
        "system": cell.row,
        "column": cell.column,
        "ours": cell.mean,
        "paper": cell.paper,
    }
    row |= {
        "ci95_low": low,
        "ci95_high": high,
        "sd": cell.spread,
        "seeds": len(cell.scores),
        "model": cell.model,
    }
    return row | {
        "trained_on": cell.train,
        "scored_on": cell.data,
        "not_run": cell.reason,
        "profile": profile,
    }


def _plot(tables: Sequence[Table], headline: str, path: Path) -> None:
    heights = [len(table.cells) + 3 for table in tables]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, 0.2 * sum(heights) + 1), layout="constrained")
        figure.suptitle(textwrap.fill(headline, 110), fontsize=9)
        for table, (axes,) in zip(
            tables, figure.subplots(len(tables), squeeze=False, height_ratios=heights), strict=True
        ):
            places = np.arange(len(table.cells))
            values, errors = whiskers([(cell.mean, cell.interval) for cell in table.cells])
            axes.errorbar(values, places, xerr=errors, fmt="o", color=BLUE, elinewidth=1, label="ours")
            axes.plot(
                [cell.paper for cell in table.cells],
                places,
                "D",
                color="#c2571a",
                markersize=4,
                label="paper",
            )
            axes.set_yticks(places, [f"{c.row}, {c.column}{' (not run)' * bool(c.reason)}" for c in table.cells])
            axes.set(title=table.spec.title, ylim=(len(places) - 0.5, -0.5))
            axes.grid(alpha=0.25)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
        with atomic(path) as temporary:
            figure.savefig(temporary, format="png", dpi=110)


def write_all(folder: Path, tables: Sequence[Table], statement: Sequence[str]) -> None:
    """The statement's first line is its headline, which goes wherever the numbers go."""
    write_text(folder / "tables.md", markdown(tables, statement))
    write_text(folder / "tables.tex", _latex(tables, statement))
    rows = [_csv_row(table, cell, statement[0]) for table in tables for cell in table.cells]
    write_rows(folder / "tables.csv", list(rows[0]), rows)
    _plot(tables, statement[0], folder / "tables.png")
