"""From an input's states to its one vector: a sentence-transformers model's pooling, and the layers after it."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from semtasks.encoders.encoder import Encoder
from semtasks.encoders.tokens import Tokens

MODES = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")


class Dense(nn.Module):
    class Config(BaseModel):
        model_config = ConfigDict(extra="forbid")

        in_features: int
        out_features: int
        bias: bool = True
        activation_function: str = "torch.nn.modules.activation.Tanh"
        use_residual: bool = False
        module_input_name: str = "sentence_embedding"
        module_output_name: str | None = None

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        if {config.module_input_name, config.module_output_name} - {"sentence_embedding", None}:
            raise ValueError("it works on something other than the sentence's vector")
        package, _, name = config.activation_function.rpartition(".")
        if not package.startswith("torch.nn") or not hasattr(nn, name):
            raise ValueError(f"its activation, {config.activation_function}, is not one of torch's")
        self.linear = nn.Linear(config.in_features, config.out_features, config.bias)
        self.activation_function = getattr(nn, name)()
        same = config.in_features == config.out_features
        if config.use_residual:
            self.residual = nn.Identity() if same else nn.Linear(config.in_features, config.out_features, False)

    def forward(self, vectors: Tensor) -> Tensor:
        outputs = self.activation_function(self.linear(vectors))
        return outputs + self.residual(vectors) if self.config.use_residual else outputs


class LayerNorm(nn.Module):
    class Config(BaseModel):
        dimension: int

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, self.norm = config, nn.LayerNorm(config.dimension)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.norm(vectors)


class Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors)


class Pooling(nn.Module):
    def __init__(self, hidden: int, modes: Sequence[str]) -> None:
        super().__init__()
        self.hidden, self.modes = hidden, tuple(modes)
        self.after = nn.Sequential()
        self.prompt, self.include_prompt, self.lower_case = "", True, False
        self.truncate: int | None = None
        self.max_length: int | None = None
        """The length that the model's authors name, if they name one beside the tokenizer's."""

    @property
    def size(self) -> int:
        widths = [layer.config.out_features for layer in self.after if isinstance(layer, Dense)]
        full = widths[-1] if widths else self.hidden * len(self.modes)
        return min(full, self.truncate or full)

    @torch.no_grad()
    def end_with_centring(self, centre: Tensor | None) -> None:
        """Add layers that cut the vector to its size, see its direction from `centre`, and make that a unit vector."""

        def shift(inputs: int, by: Tensor) -> Dense:
            identity = "torch.nn.modules.linear.Identity"
            layer = Dense(Dense.Config(in_features=inputs, out_features=len(by), activation_function=identity))
            layer.linear.weight.copy_(torch.eye(len(by), inputs))
            layer.linear.bias.copy_(by)
            return layer

        size, self.truncate = self.size, None
        layers: list[nn.Module] = [shift(self.size, torch.zeros(size))] if size < self.size else []
        layers += [] if centre is None else [Normalize(), shift(size, -centre)]
        self.after.extend(nn.Sequential(*layers, Normalize()))

    def text(self, text: str) -> str:
        """What the encoder is to read."""
        return (self.prompt + text).lower() if self.lower_case else self.prompt + text

    def forward(self, encoder: Encoder, inputs: Sequence[Tokens]) -> Tensor:
        """[inputs, size]."""
        lengths, first = np.array([len(tokens.ids) for tokens in inputs]), 0
        if self.prompt and not self.include_prompt:
            first = encoder.vocabulary.offset + len(encoder.vocabulary.encode([self.text("")])[0])
        firsts = np.minimum(first, lengths - 1)
        if self.modes in (("cls",), ("lasttoken",)):  # the top layers then compute little else
            vectors = encoder.states(inputs, (firsts if self.modes == ("cls",) else lengths - 1)[:, None].tolist())
        else:
            states = encoder.token_states(inputs)
            vectors = torch.cat([_pool(mode, encoder, states, firsts, lengths) for mode in self.modes], 1)
        return self.after(vectors)[:, : self.truncate]


def _pool(mode: str, encoder: Encoder, states: Tensor, firsts: np.ndarray, lengths: np.ndarray) -> Tensor:
    at, first, length = np.arange(states.shape[1]), firsts[:, None], lengths[:, None]
    inside = (first <= at) & (at < length)
    if mode == "max":
        return states.masked_fill(encoder.tensor(~inside[..., None], torch.bool), -torch.inf).amax(1)
    weights = {"cls": at == first, "lasttoken": at == length - 1, "weightedmean": inside * (at + 1)}.get(mode, inside)
    weights = weights / weights.sum(1, keepdims=True) ** (0.5 if mode == "mean_sqrt_len_tokens" else 1)
    return (encoder.tensor(weights[:, None], torch.float32) @ states)[:, 0]
