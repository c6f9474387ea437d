"""An unfinished run's state. Each file is replaced in one step, so a kill at any moment leaves a whole one."""

from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from semtasks.data.writing import PARTIAL, remove, write
from semtasks.errors import InputError, first_line
from semtasks.evaluation.predictions import Prediction
from semtasks.run.folder import RunFolder
from semtasks.run.record import EpochScores


class Progress(BaseModel):
    """Everything but tensors that the rest of a run depends on."""

    step: int = 0
    lr_step: int = 0
    """Behind `step` when float16 overflow has skipped some updates."""
    loss_sum: float = 0.0
    losses: dict[int, float] = {}
    seconds: float = 0.0
    scaler: dict[str, int | float] = {}
    epochs: list[EpochScores] = []
    kept_epoch: int = 0
    kept_predictions: list[Prediction] = []


class Checkpoints:
    def __init__(self, folder: RunFolder, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self._folder, self._latest, self._optimizer = folder.checkpoints, folder.latest_checkpoint, optimizer
        self._trained = {name: value for name, value in model.named_parameters() if value.requires_grad}

    def weights_are_finite(self) -> bool:
        return bool(torch.stack([value.detach().sum() for value in self._trained.values()]).isfinite().all())

    def _epoch_file(self, epoch: int) -> Path:
        return self._folder / f"epoch-{epoch}.safetensors"

    def _write(self, path: Path, extra: dict[str, Tensor], metadata: dict[str, str]) -> None:
        def save(temporary: Path) -> None:
            tensors = {name: value.detach().cpu().contiguous() for name, value in (self._trained | extra).items()}
            save_file(tensors, temporary, metadata)

        write(path, save)

    def _read(self, path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
        """Load the weights, and return whatever else the file holds."""
        try:
            with safe_open(path, "pt") as file, torch.no_grad():
                for name, value in self._trained.items():
                    value.copy_(file.get_tensor(name))
                others = set(file.keys()) - self._trained.keys()
                return {name: file.get_tensor(name).clone() for name in others}, file.metadata()
        except (OSError, SafetensorError) as error:
            raise InputError(f"{path} is damaged ({first_line(error)}); start again with `overwrite=True`") from None

    def keep_epoch(self, epoch: int) -> None:
        self._write(self._epoch_file(epoch), {}, {"epoch": str(epoch)})

    def restore_epoch(self, epoch: int) -> None:
        self._read(self._epoch_file(epoch))

    def save(self, progress: Progress) -> None:
        state = self._optimizer.state_dict()["state"]
        moments = {f"{index}/{key}": value for index, entry in state.items() for key, value in entry.items()}
        self._write(self._latest, moments, {"progress": progress.model_dump_json()})
        # Only now does nothing refer to an earlier best epoch.
        for path in [*self._folder.glob("epoch-*"), *self._folder.glob(f".*{PARTIAL}")]:
            if path != self._epoch_file(progress.kept_epoch):
                remove(path)

    def restore(self) -> Progress:
        if not self._latest.is_file():
            return Progress()
        moments, metadata = self._read(self._latest)
        state: dict[int, dict[str, Tensor]] = {}
        for name, value in moments.items():
            index, key = name.split("/")
            state.setdefault(int(index), {})[key] = value
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": state})
        return Progress.model_validate_json(metadata["progress"])
