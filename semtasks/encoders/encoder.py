"""Running any transformers encoder: by the lean pass where that fits, otherwise by its own forward."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semtasks.encoders import lean
from semtasks.encoders.devices import full_precision, put
from semtasks.encoders.lean import Positions
from semtasks.encoders.tokens import Tokens
from semtasks.errors import InputError


class Encoder(nn.Module):
    """Wraps a stock transformers model, so that what is saved still loads in transformers."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.lean = lean.fits(model.config)
        self._lean_options: dict[str, Any] = {}
        self._typed = "token_type_ids" in inspect.signature(model.base_model.forward).parameters

    @property
    def device(self) -> torch.device:
        return self.model.device

    def recompute_activations(self) -> None:
        self._lean_options["recompute"] = True
        if not self.lean:
            if not self.model.supports_gradient_checkpointing:
                raise InputError("this model has no gradient checkpointing; use --accumulate to save memory")
            self.model.gradient_checkpointing_enable({"use_reentrant": False})

    def compile_layers(self) -> None:
        if self.lean:
            self._lean_options["rest"] = torch.compile(lean.after_attention, dynamic=True)
        else:
            self.model.base_model.compile(dynamic=True)

    def padded(self, inputs: Sequence[Tokens]) -> dict[str, Tensor]:
        lengths = np.array([len(tokens.ids) for tokens in inputs])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self.model.config.pad_token_id or 0)
        types = np.zeros_like(ids)
        ids[mask], types[mask] = (np.concatenate(column) for column in zip(*inputs, strict=True))
        batch = {"input_ids": ids, "attention_mask": mask} | ({"token_type_ids": types} if self._typed else {})
        return {name: put(values, self.device) for name, values in batch.items()}

    def _flat(self, inputs: Sequence[Tokens], read: Positions | None) -> Tensor:
        """Where the positions lie in a padded batch, once flattened."""
        width = max(len(tokens.ids) for tokens in inputs)
        read = read or [range(len(tokens.ids)) for tokens in inputs]
        return put([row * width + at for row, places in enumerate(read) for at in places], self.device)

    def states(self, inputs: Sequence[Tokens], read: Positions | None = None) -> Tensor:
        """The final states at `read`, or of every token: [positions, hidden]."""
        if self.lean:
            return lean.forward(self.model.base_model, inputs, read, **self._lean_options)
        states = self.model.base_model(**self.padded(inputs)).last_hidden_state
        return states.flatten(0, 1).index_select(0, self._flat(inputs, read))

    def classify(self, inputs: Sequence[Tokens]) -> Tensor:
        """The model's own classification layer on each input's first token: [inputs, outputs]."""
        model = self.model
        if not self.lean:
            batch = self.padded(inputs)
            if type(model).__name__.endswith("MultipleChoice"):  # as questions of one option each
                batch = {name: values[:, None] for name, values in batch.items()}
            return model(**batch).logits.float()
        first = self.states(inputs, [[0]] * len(inputs))[:, None].float()  # [inputs, 1, hidden]
        with full_precision(self.device):
            if getattr(model.base_model, "pooler", None) is not None:
                return model.classifier(model.dropout(model.base_model.pooler(first)))
            return model.classifier(model.sequence_summary(first) if hasattr(model, "sequence_summary") else first)

    def word_states(self, inputs: Sequence[Tokens], read: Positions) -> Tensor:
        """What a masked language model multiplies by its vocabulary matrix: [positions, size]."""
        model, decoder = self.model, self.model.get_output_embeddings()
        if self.lean:
            states = self.states(inputs, read)
            if hasattr(model, "cls"):
                return model.cls.predictions.transform(states)
            if hasattr(model, "lm_head"):
                return model.lm_head.layer_norm(nn.functional.gelu(model.lm_head.dense(states)))
            return model.generator_predictions(states)
        found = []

        def intercept(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
            found.append(arguments[0].flatten(0, -2).index_select(0, self._flat(inputs, read)))
            return arguments[0][..., :0, :]  # leaves the vocabulary matrix nothing to do

        with decoder.register_forward_pre_hook(intercept):
            model(**self.padded(inputs))
        if not found:
            raise InputError("this model's language-model head is of an unknown kind; use --head classifier")
        return found[0]

    def layers(self) -> nn.ModuleList | None:
        """The stack of layers; None where they share their weights, as in ALBERT."""
        count = self.model.config.num_hidden_layers
        stacks = (module for module in self.model.base_model.modules() if isinstance(module, nn.ModuleList))
        return next((stack for stack in stacks if len(stack) == count), None)

    def freeze_below(self, top: int) -> None:
        """Train only the `top` layers and the head."""
        layers = self.layers()
        if layers is None and top:
            raise InputError("this model's layers share their weights; train all of them with --set train_layers=none")
        self.model.base_model.requires_grad_(False)
        for module in [*list(layers or [])[::-1][:top], getattr(self.model.base_model, "pooler", None)]:
            if isinstance(module, nn.Module):
                module.requires_grad_(True)
