"""Any transformers encoder, as a head sees it: token ids in, float32 states out, whatever the runtime."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Self, TypeVar, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.activations import NewGELUActivation

from semtasks.encoders import batching
from semtasks.encoders.adapter import Adapter, Positions
from semtasks.encoders.attention import Layout
from semtasks.encoders.batching import by_length, put, rounded
from semtasks.encoders.bert import Bert
from semtasks.encoders.frozen_states import FrozenStates
from semtasks.encoders.modernbert import ModernBert
from semtasks.encoders.pretrained import length_limit
from semtasks.encoders.runtime import Runtime
from semtasks.encoders.tokens import Tokens, Vocabulary
from semtasks.errors import InputError

T = TypeVar("T")
Tick = Callable[[float], None]
"""Told how many more rows are done."""
_ADAPTERS = (Bert, ModernBert)


class Encoder(nn.Module):
    """Wraps a stock model, so that what is saved still loads in transformers. Without an adapter, it pads."""

    def __init__(self, model: PreTrainedModel, vocabulary: Vocabulary, runtime: Runtime) -> None:
        super().__init__()
        self.model, self.vocabulary, self.runtime = model, vocabulary, runtime
        for name, module in list(model.named_modules()):
            if isinstance(module, NewGELUActivation):  # ALBERT's: the same formula in one kernel, not eight
                model.set_submodule(name, nn.GELU("tanh"))
        self.adapter: Adapter | None = next((kind(model) for kind in _ADAPTERS if kind.fits(model.config)), None)
        self.frozen_layers: int | None = None
        """How many of the lowest layers are frozen; None if even the embeddings train."""
        self.frozen_states: FrozenStates | None = None
        self._typed = "token_type_ids" in inspect.signature(model.base_model.forward).parameters

    @property
    def device(self) -> torch.device:
        return self.runtime.device

    def tensor(self, values: ArrayLike, dtype: torch.dtype = torch.long) -> Tensor:
        return put(values, self.device, dtype)

    def states(self, inputs: Sequence[Tokens], read: Positions) -> Tensor:
        """The final states at `read`: [positions, hidden]."""
        if self.adapter:
            layout = Layout(read, self.device)
            return self._unpadded(self.adapter, inputs, layout)[: layout.size]
        return self._at(self.token_states(inputs), read)

    def token_states(self, inputs: Sequence[Tokens]) -> Tensor:
        """Every final state: [inputs, width, hidden]. What lies beyond an input's length means nothing."""
        if self.adapter:
            grid = self._whole(inputs).grid(len(inputs), self._width(inputs))
            states = self._unpadded(self.adapter, inputs, None)
            return states.index_select(0, self.tensor(grid.ravel())).unflatten(0, grid.shape)
        with self.runtime.autocast():
            return self.model.base_model(**self._padded(inputs)).last_hidden_state.float()

    def classify(self, inputs: Sequence[Tokens]) -> Tensor:
        """The model's own classification layer on each input's first token: [inputs, outputs]."""
        if self.adapter:
            return self.adapter.classify(self.states(inputs, [[0]] * len(inputs)))
        batch = self._padded(inputs)
        if type(self.model).__name__.endswith("MultipleChoice"):  # as questions of one option each
            batch = {name: values[:, None] for name, values in batch.items()}
        return self._stock(batch)["logits"]

    def word_states(self, inputs: Sequence[Tokens], read: Positions) -> Tensor:
        """What a masked language model multiplies by its vocabulary matrix: [positions, size]."""
        if self.adapter:
            return self.adapter.before_vocabulary(self.states(inputs, read))
        found = []

        def intercept(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
            found.append(self._at(arguments[0], read))
            return arguments[0][..., :0, :]  # leaves the vocabulary matrix nothing to do

        with self.model.get_output_embeddings().register_forward_pre_hook(intercept):
            self._stock(self._padded(inputs))
        if not found:
            raise InputError("this model's language-model head is of an unknown kind; use `head='classifier'`")
        return found[0]

    def in_batches(
        self, items: Sequence[T], sizes: Sequence[int], compute: Callable[[list[T]], Tensor], most: int, tick: Tick
    ) -> list[Tensor]:
        """`compute`'s row for each item, on the host. Items are batched by length and shared among the processes."""
        processes = self.runtime.processes
        done: list[tuple[int, np.ndarray]] = []
        with torch.no_grad():
            for batch in processes.share(self.batches(sizes, max(most // processes.count, 1))):
                rows = compute([items[position] for position in batch]).cpu().numpy()
                done.extend(zip(batch, rows, strict=True))
                tick(len(batch) * processes.count)
        return [torch.from_numpy(row) for _, row in sorted(processes.gather(done), key=lambda entry: entry[0])]

    def batches(self, sizes: Sequence[int], most: int) -> list[list[int]]:
        return by_length(sizes, most, None if batching.is_gpu(self.device) else self.runtime.tokens_at_once)

    def _whole(self, inputs: Sequence[Tokens]) -> Layout:
        return Layout([range(len(tokens.ids)) for tokens in inputs], self.device)

    def _unpadded(self, adapter: Adapter, inputs: Sequence[Tokens], read: Layout | None) -> Tensor:
        whole = self._whole(inputs)
        # The last layer always runs here, since it alone can leave out the positions that are not read.
        known = min(self.frozen_layers or 0, len(adapter.layers) - 1) if self.frozen_states else 0

        def below(new: Sequence[Tokens]) -> Tensor:
            layout = self._whole(new)
            return adapter.run(adapter.layers[:known], adapter.embed(new, layout), layout, layout)

        with self.runtime.autocast():
            if self.frozen_states and known:
                states = nn.functional.pad(self.frozen_states(inputs, below), (0, 0, 0, whole.rows - whole.size))
            else:
                states = adapter.embed(inputs, whole)
            return adapter.normalise(adapter.run(adapter.layers[known:], states, whole, read or whole)).float()

    def _stock(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The model's own forward pass, with its task head in float32: in bfloat16, a score would move by 64ths."""

        def leave_autocast(_: nn.Module, __: object, outputs: dict[str, object]) -> None:
            layers.close()
            for name, value in outputs.items():
                outputs[name] = value.float() if isinstance(value, Tensor) else value

        with self.model.base_model.register_forward_hook(leave_autocast), ExitStack() as layers:
            layers.enter_context(self.runtime.autocast())
            return self.model(**batch)

    def _width(self, inputs: Sequence[Tokens]) -> int:
        longest = max(len(tokens.ids) for tokens in inputs)
        return min(rounded(longest, self.device), length_limit(self.model.config, self.vocabulary.tokenizer))

    def _padded(self, inputs: Sequence[Tokens]) -> dict[str, Tensor]:
        mask = np.arange(self._width(inputs)) < np.array([len(tokens.ids) for tokens in inputs])[:, None]
        ids = np.full(mask.shape, self.model.config.pad_token_id or 0)
        types = np.zeros_like(ids)
        ids[mask], types[mask] = (np.concatenate(column) for column in zip(*inputs, strict=True))
        batch = {"input_ids": ids, "attention_mask": mask} | ({"token_type_ids": types} if self._typed else {})
        return {name: self.tensor(values) for name, values in batch.items()}

    def _at(self, states: Tensor, read: Positions) -> Tensor:
        rows = [row * states.shape[1] + at for row, places in enumerate(read) for at in places]
        return states.flatten(0, 1).index_select(0, self.tensor(rows))

    def layers(self) -> list[nn.Module] | None:
        """The stack of layers; None where they share their weights, as in ALBERT."""
        count = self.model.config.num_hidden_layers
        stacks = (module for module in self.model.base_model.modules() if isinstance(module, nn.ModuleList))
        return next((list(stack) for stack in stacks if len(stack) == count), None)

    def freeze_below(self, top: int) -> None:
        """Train only the `top` layers and the head."""
        if self.layers() is None and top:
            raise InputError('the layers of this model share their weights; train all with `train_layers="none"`')
        self.frozen_layers = max(self.model.config.num_hidden_layers - top, 0)
        self.model.base_model.requires_grad_(False)
        for module in self._above_frozen():
            module.requires_grad_(True)

    def _above_frozen(self) -> list[nn.Module]:
        pooler = getattr(self.model.base_model, "pooler", None)
        return (self.layers() or [])[self.frozen_layers :] + ([pooler] if isinstance(pooler, nn.Module) else [])

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if mode and self.frozen_layers is not None and self.runtime.frozen:
            # Dropout would make their states differ each time, and MPS can't apply it where there is no gradient.
            self.model.base_model.eval()
            for module in self._above_frozen():
                module.train()
        return self

    def recompute_activations(self) -> None:
        if self.adapter:
            self.adapter.recompute = True
        elif self.model.supports_gradient_checkpointing:
            renamed = getattr(self.model, "activation_checkpointing_enable", None)  # the old name now warns
            (renamed or self.model.gradient_checkpointing_enable)({"use_reentrant": False})
            self.model.disable_input_require_grads()  # it would send gradients through the frozen layers
        else:
            raise InputError("this model has no gradient checkpointing; use `accumulate` to save memory")

    def compile_layers(self) -> None:
        if self.adapter:
            self.adapter.compile()
        else:
            cast(nn.Module, self.model.base_model).compile(dynamic=True)
