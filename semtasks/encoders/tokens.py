"""Text to token ids, such that no text can ever produce a special token."""

import hashlib
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

Ids = list[int]
_LETTERS = 6
"""More than most text has to a token."""
_MARGIN = 16


class Tokens(NamedTuple):
    """One input of the encoder."""

    ids: Ids
    types: Ids

    @property
    def key(self) -> bytes:
        return hashlib.blake2b(array("i", self.ids + self.types), digest_size=16).digest()


class Vocabulary:
    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self.tokenizer = tokenizer
        added = tokenizer.backend_tokenizer.get_added_tokens_decoder()
        self._special = {index for index, token in added.items() if token.special} - {tokenizer.unk_token_id}
        self._backend = _for_plain_text(tokenizer.backend_tokenizer, self._special)
        self._templates = {count: self._template(count) for count in (1, 2)}

    def _template(self, count: int) -> list[tuple[int | None, int, int]]:
        """(which text, or None for a special token; its id; its type), learned from an example."""
        example = self._backend.encode("a", "a" if count == 2 else None)
        typed = "token_type_ids" in self.tokenizer.model_input_names
        parts: list[tuple[int | None, int, int]] = []
        text = -1
        for position, (token, kind, special) in enumerate(
            zip(example.ids, example.type_ids, example.special_tokens_mask, strict=True)
        ):
            if special:
                parts.append((None, token, kind * typed))
            elif example.sequence_ids[position] != text:
                text += 1
                parts.append((text, token, kind * typed))
        return parts

    def encode(self, texts: Sequence[str], most: int | None = None) -> list[Ids]:
        """Without special tokens; with `most`, only so many from the start."""
        distinct = list(dict.fromkeys(texts))
        encoded: dict[str, Ids] = {}
        if most:
            # Most of a long article is never read. Its opening gives the same ids, except just where it was cut.
            long = [text for text in distinct if len(text) > 1.2 * _LETTERS * (most + _MARGIN)]
            openings = self._encode([text[: _LETTERS * (most + _MARGIN)].rpartition(" ")[0] for text in long])
            encoded = {text: ids[:most] for text, ids in zip(long, openings, strict=True) if len(ids) >= most + _MARGIN}
        rest = [text for text in distinct if text not in encoded]
        encoded |= {text: ids[:most] for text, ids in zip(rest, self._encode(rest), strict=True)}
        return [encoded[text] for text in texts]

    def _encode(self, texts: list[str]) -> Iterator[Ids]:
        for at in range(0, len(texts), 64):
            for found in self._backend.encode_batch_fast(texts[at : at + 64], add_special_tokens=False):
                yield [token for token in found.ids if token not in self._special]

    def overhead(self, count: int) -> int:
        """The special tokens around `count` texts."""
        return sum(text is None for text, _, _ in self._templates[count])

    @property
    def offset(self) -> int:
        """Where the first text starts."""
        return [text for text, _, _ in self._templates[1]].index(0)

    def join(self, *texts: Ids) -> Tokens:
        joined = Tokens([], [])
        for text, token, kind in self._templates[len(texts)]:
            ids = [token] if text is None else texts[text]
            joined.ids.extend(ids)
            joined.types.extend([kind] * len(ids))
        return joined


def _for_plain_text(original: Tokenizer, special: set[int]) -> Tokenizer:
    """One that never pads or cuts, and spells a special token's text out. It shares the original's large model."""
    backend = Tokenizer(original.model)
    backend.normalizer, backend.post_processor = original.normalizer, original.post_processor
    backend.add_tokens([token for _, token in sorted(original.get_added_tokens_decoder().items())])
    backend.encode_special_tokens = True
    steps = [original.pre_tokenizer] if original.pre_tokenizer else []
    if isinstance(original.model, models.Unigram):
        # SentencePiece lists "</s>" as a piece too, where text would still find it. So it is cut into "</s" and ">".
        pieces = filter(None, map(original.model.id_to_token, sorted(special)))
        starts = [f"{re.escape(piece[:-1])}(?={re.escape(piece[-1])})" for piece in pieces]
        steps += [pre_tokenizers.Split(Regex("|".join(starts)), "merged_with_previous")] if starts else []
    backend.pre_tokenizer = pre_tokenizers.Sequence(steps)
    return backend


def head_and_tail(ids: Ids, length: int, tail: int) -> Ids:
    """At most `length` ids: the last `tail` of them from the end, the others from the start."""
    if len(ids) <= length:
        return ids
    tail = min(tail, length)
    return ids[: length - tail] + ids[len(ids) - tail :]


def nearest(before: Ids, after: Ids, room: int) -> tuple[Ids, Ids]:
    """At most `room` of the ids on the two sides of a gap, the nearest first."""
    left, right = share_longest_first(len(before), len(after), room)
    return before[len(before) - left :], after[:right]


def share_longest_first(first: int, second: int, room: int) -> tuple[int, int]:
    """The lengths that two texts keep when the longer is cut until both fit, as transformers cuts them."""
    if first + second <= room:
        return first, second
    shorter = min(first, second, room // 2)
    return (shorter, room - shorter) if first <= second else (room - shorter, shorter)
