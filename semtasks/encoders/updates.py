"""What training changed in an encoder, small enough to ship: each matrix's change is cut to its largest directions."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn

FILE = "updates.safetensors"


@torch.no_grad()
def save(before: nn.Module, after: nn.Module, rank: int, path: Path) -> None:
    original, kept = dict(before.named_parameters()), dict[str, torch.Tensor]()
    for name, weight in after.named_parameters():
        change = weight - original[name]
        if change.any() and change.ndim == 2:
            left, strengths, right = torch.linalg.svd(change, full_matrices=False)
            roots = strengths[:rank].sqrt()  # shared, so that neither factor is too small for float16
            kept |= {f"{name}/left": left[:, :rank] * roots, f"{name}/right": roots[:, None] * right[:rank]}
        elif change.any():
            kept[f"{name}/whole"] = change
    save_file({name: values.half().contiguous() for name, values in kept.items()}, path)


@torch.no_grad()
def apply(model: nn.Module, path: Path) -> None:
    kept = {name: values.float() for name, values in load_file(path).items()}
    for key, values in kept.items():
        name, _, part = key.partition("/")
        if part != "right":
            model.get_parameter(name).add_(values @ kept[f"{name}/right"] if part == "left" else values)
