"""transformers.Trainer, set up to run a head over a schedule's batches."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from semtasks.encoders import devices
from semtasks.errors import InputError, first_line
from semtasks.heads.base import Head
from semtasks.training.options import TrainOptions
from semtasks.training.schedule import MicroBatches


def build_optimizer(head: Head[Any]) -> torch.optim.AdamW:
    """Matrices decay; biases, norms and embeddings do not. Weights outside the encoder may have their own rate."""
    settings = head.settings
    groups: dict[tuple[bool, bool], list[Tensor]] = {}
    inside = {id(parameter) for parameter in head.encoder.model.base_model.parameters()}
    for name, parameter in head.named_parameters():
        if parameter.requires_grad:
            decays = parameter.ndim > 1 and "embeddings" not in name and not name.endswith(".rows")
            groups.setdefault((id(parameter) in inside, decays), []).append(parameter)
    return torch.optim.AdamW(
        [
            {
                "params": parameters,
                "lr": settings.lr if in_encoder else settings.head_lr or settings.lr,
                "weight_decay": settings.weight_decay * decays,
            }
            for (in_encoder, decays), parameters in groups.items()
        ],
        eps=settings.adam_epsilon,
        fused=True,
    )


class _Arguments(transformers.TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """Left alone, the Trainer would spread over every GPU and multiply the batch size."""
        return min(super().n_gpu, 1)


class HeadTrainer(transformers.Trainer):
    """Sees all remaining steps as one epoch; scoring and checkpoints are the monitor's job."""

    def __init__(
        self,
        head: Head[Any],
        batches: MicroBatches,
        accumulate: int,
        optimizers: tuple[Any, Any],
        folder: Path,
        options: TrainOptions,
        on_loss: Callable[[Tensor], None],
    ) -> None:
        precision = devices.half_precision(head.device)
        arguments = _Arguments(
            output_dir=str(folder),
            max_steps=len(batches) // accumulate,
            gradient_accumulation_steps=accumulate,
            max_grad_norm=head.settings.max_grad_norm,
            seed=head.settings.seed,
            use_cpu=head.device.type == "cpu",
            bf16=precision == torch.bfloat16,
            fp16=precision == torch.float16,
            save_strategy="no",
            logging_strategy="steps" if options.report_to else "no",
            logging_steps=20,
            logging_nan_inf_filter=False,  # it would hide a NaN, and wait for the device at every step
            report_to=list(options.report_to),
            disable_tqdm=True,
            ddp_find_unused_parameters=True,
            ddp_broadcast_buffers=False,
        )
        try:
            super().__init__(head, arguments, train_dataset=batches, optimizers=optimizers)
        except (RuntimeError, ValueError) as error:
            if not options.report_to:
                raise
            raise InputError(f"--report-to: {first_line(error)}") from None
        self.remove_callback(transformers.PrinterCallback)
        self._batches, self._on_loss = batches, on_loss

    def get_train_dataloader(self) -> torch.utils.data.DataLoader:
        return torch.utils.data.DataLoader(self._batches, batch_size=None, collate_fn=dict)

    def training_step(self, model: torch.nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Tensor:
        torch.manual_seed(inputs.pop("seed"))
        loss = super().training_step(model, inputs, *args, **kwargs)
        self._on_loss(loss)
        return loss
