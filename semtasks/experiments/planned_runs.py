"""Carrying out a plan's runs. What is on disk already is never made again."""

from pathlib import Path

from semtasks import console
from semtasks.augment.backtranslate_file import augment_backtranslate, backtranslate
from semtasks.data.reading import DataFile
from semtasks.errors import SemtasksError
from semtasks.evaluation.metrics import Interval
from semtasks.experiments import stand_ins
from semtasks.experiments.datasets import Datasets
from semtasks.experiments.plan import Profile, RunSpec, digest
from semtasks.model.evaluate_file import evaluate
from semtasks.model.predict_file import predict
from semtasks.run.folder import RunFolder
from semtasks.training.train import run


class PlannedRuns:
    def __init__(self, profile: Profile, datasets: Datasets, folder: Path, device: str, precision: str) -> None:
        self._profile, self._datasets, self._folder = profile, datasets, folder
        self._device, self._precision = device, precision
        self.outcomes: dict[RunSpec, RunFolder | Exception] = {}
        self.translations: dict[str, str] = {}

    def score(self, spec: RunSpec, data: str, epoch: int | None) -> tuple[float, Interval | None]:
        gold = self._datasets[data].path
        folder = self._trained(spec)
        if epoch:
            scores = folder.record().epochs[epoch - 1]
            name = next(name for name in scores.also if Path(name).name == gold.name)
            value, interval = scores.also[name], scores.also_ci95[name]
        else:
            predictions = folder.dev_predictions if data == spec.dev else folder.path / f"{gold.stem}.csv"
            if not predictions.is_file():
                predict(gold, model=folder.path, out=predictions, device=self._device, precision=self._precision)
            result = evaluate(gold, predictions=predictions)
            value, interval = result.score, result.ci95
        if value is None:
            raise SemtasksError("the predictions are constant, so Pearson is undefined")
        return value, interval

    def _trained(self, spec: RunSpec) -> RunFolder:
        if spec not in self.outcomes:
            try:
                self.outcomes[spec] = self._train(spec)
            except Exception as error:  # kept, so that the run's other cells do not try again
                self.outcomes[spec] = error
        outcome = self.outcomes[spec]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _train(self, spec: RunSpec) -> RunFolder:
        settings, train = spec.settings, [self._datasets[spec.train].path]
        dev = self._datasets[spec.dev].path if spec.dev else None
        also = [self._datasets[name].path for name in spec.also]
        if spec.backtranslate:
            train.append(self._backtranslated(spec.train))
        files = [path.name for path in (*train, *also, *([dev] if dev else []))]
        folder = RunFolder(self._folder / "runs" / spec.folder_name(files))
        if folder.exists() and folder.record().status == "finished":
            return folder
        console.note(f"\nRun {len(self.outcomes) + 1}: {spec}")
        if self._profile.stand_ins:
            tiny = {
                field: stand_ins.stand_in_for(getattr(settings, field), self._folder / "models")
                for field in ("model", "rerank_model")
                if hasattr(settings, field)
            }
            settings = settings.model_copy(update=tiny)
        run(settings, train, dev, also, folder.path, True, False, self._device, self._precision, None, None)
        return folder

    def _backtranslated(self, name: str) -> Path:
        source, chosen = self._datasets[name].path, self._profile.translation
        path = source.with_name(f"{source.stem}-fr-{digest(chosen.backend, chosen.model)}.jsonl")
        if not path.is_file() and self._profile.stand_ins:
            backtranslate(DataFile(source), path, ["fr"], None, stand_ins.WordShuffler(), self._folder)
        elif not path.is_file():
            augment_backtranslate(source, out=path, device=self._device, **chosen.model_dump())
        translator = "a word shuffler, not a translator" if self._profile.stand_ins else chosen.model or chosen.backend
        self.translations[name] = f"{sum(1 for _ in DataFile(path)):,} more rows, through French by {translator}"
        return path
