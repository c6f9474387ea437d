"""transformers.Trainer, set up to run a head over a schedule's batches."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import torch
import transformers
from torch import Tensor, nn

from semtasks.encoders.runtime import Runtime
from semtasks.errors import InputError, SemtasksError, first_line
from semtasks.heads.base import Example, Head
from semtasks.training.options import TrainOptions
from semtasks.training.schedule import MicroBatches, Part


def load_for_training(head: Head, runtime: Runtime, options: TrainOptions) -> None:
    head.load(runtime)
    if head.settings.train_layers is not None:
        head.encoder.freeze_below(head.settings.train_layers)
    if options.gradient_checkpointing:
        head.encoder.recompute_activations()
    if options.compile:
        head.encoder.compile_layers()


def build_optimizer(head: Head) -> torch.optim.AdamW:
    """Matrices decay; biases, norms and embeddings do not. Weights outside the encoder may have their own rate."""
    settings = head.settings
    groups: dict[tuple[bool, bool], list[Tensor]] = {}
    inside = {id(parameter) for parameter in head.pretrained_parameters()}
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
        # Fused, it would hide from the schedule which steps a float16 overflow has skipped.
        fused=not head.encoder.runtime.scales_loss,
    )


class _Objective(nn.Module):
    """A head as the Trainer wants a model: its call returns the loss."""

    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, examples: Sequence[Example], weight: float) -> dict[str, Tensor]:
        with self.head.encoder.runtime.float32():
            return {"loss": self.head.losses(examples).sum() * weight}


class _Arguments(transformers.TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """Left alone, the Trainer would spread over every GPU and multiply the batch size."""
        return min(super().n_gpu, 1)


class HeadTrainer(transformers.Trainer):
    """Sees all remaining steps as one epoch; scoring and checkpoints are the monitor's job."""

    def __init__(
        self,
        head: Head,
        batches: MicroBatches,
        accumulate: int,
        optimizers: tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LambdaLR],
        folder: Path,
        options: TrainOptions,
        on_loss: Callable[[Tensor], None],
    ) -> None:
        runtime = head.encoder.runtime
        arguments = _Arguments(
            output_dir=str(folder),
            max_steps=len(batches) // accumulate,
            gradient_accumulation_steps=accumulate,
            max_grad_norm=head.settings.max_grad_norm,
            seed=head.settings.seed,
            use_cpu=runtime.device.type == "cpu",
            fp16=runtime.scales_loss,  # for its loss scaling alone: the encoder sees to the arithmetic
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
            super().__init__(_Objective(head), arguments, train_dataset=batches, optimizers=optimizers)
        except (RuntimeError, ValueError) as error:
            if not options.report_to:
                raise
            raise InputError(f"`report_to`: {first_line(error)}") from None
        self.remove_callback(transformers.PrinterCallback)
        self._batches, self._on_loss, self._alone = batches, on_loss, runtime.processes.count == 1

    def get_train_dataloader(self) -> torch.utils.data.DataLoader[Part]:
        return torch.utils.data.DataLoader(self._batches, batch_size=None, collate_fn=dict)

    def training_step(
        self, model: nn.Module, inputs: dict[str, object], num_items_in_batch: Tensor | int | None = None
    ) -> Tensor:
        if not self._alone and not isinstance(model, nn.parallel.DistributedDataParallel):
            raise SemtasksError("the processes would each train a copy of their own; start them with torchrun")
        torch.manual_seed(cast(int, inputs.pop("seed")))
        loss = super().training_step(model, inputs, num_items_in_batch)
        self._on_loss(loss)
        return loss
