"""`dry_run` and `estimate`: a plan's runs as a list, with the time and disk that they will take."""

from collections.abc import Sequence

from semtasks import console
from semtasks.errors import SemtasksError, first_line
from semtasks.experiments import workers
from semtasks.experiments.jobs import Setup
from semtasks.experiments.tables import Cell


def numbered(lines: Sequence[str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def estimated(cells: Sequence[Cell], setup: Setup) -> str:
    from semtasks.training.estimate import Estimator

    estimator, lines, costs = Estimator(setup.device, setup.precision, setup.options), [], []
    for job, data in workers.work_of(cells).items():
        try:
            if job.trained:
                lines.append(f"{job.label}: finished")
                continue
            cost = estimator.cost(job.settings, job.sources, [file for file in data if file != job.sources.dev])
        except SemtasksError as error:
            lines.append(f"{job.label}: no estimate, since {first_line(error)}")
        else:
            lines.append(f"{job.label}: {console.duration(cost.seconds)}, {_size(cost.weights)}")
            costs.append(cost)
    at_once = max(min(len(workers.gpus(setup.device)), len(costs)), 1)
    weights = sorted((cost.weights for cost in costs), reverse=True)
    in_a_cell = max((len(cell.jobs) for cell in cells), default=0)
    kept = {"all": weights, "best": weights[: in_a_cell * len({(c.column, c.data) for c in cells})], "none": []}
    disk, scratch = sum(kept[setup.keep_weights]), max((cost.weights + cost.checkpoints for cost in costs), default=0)
    total = (
        f"{len(costs)} run(s) will take about {console.duration(sum(cost.seconds for cost in costs) / at_once)}"
        f"{f' on {at_once} GPUs' * (at_once > 1)} and keep {_size(disk)} of weights. "
        f"While they train, they need up to {_size(at_once * scratch)} more."
    )
    absent = [f"{cell.row}, {cell.column}: no estimate, since {cell.reason}" for cell in cells if cell.reason]
    return "\n".join([numbered(lines), *absent, total])


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.3g} MB"
