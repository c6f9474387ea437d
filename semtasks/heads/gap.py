"""What the heads that fill a question's gap share: the question's two sides and its options, as token ids."""

from collections.abc import Sequence

from semtasks.data.records import PLACEHOLDER, Question
from semtasks.encoders.tokens import Ids, nearest
from semtasks.heads.base import Detail
from semtasks.heads.choice import ChoiceHead

OTHER_HEAD = 'train a run with `head="classifier"`'


class GapHead(ChoiceHead[Detail]):
    def parts(self, record: Question, length: int | None = None) -> tuple[Ids, Ids, list[Ids]]:
        """What stands before the gap, what stands after it, and each option. With `length`, cut to fit that."""
        sides = record.question.split(PLACEHOLDER)
        if len(sides) != 2:
            raise record.place.error(
                f"the {self.settings.head} head needs exactly one gap in a question, such as {PLACEHOLDER} or _, and "
                f"this one does not; for such questions, {OTHER_HEAD}"
            )
        # In RoBERTa's vocabulary, the space before a word is part of the word.
        space = " " if sides[0] != sides[0].rstrip() else ""
        before, after, *options = self.vocabulary.encode(
            [sides[0].rstrip(), sides[1], *(space + option for option in record.options)]
        )
        options = [pieces or [self.vocabulary.tokenizer.unk_token_id] for pieces in options]
        if length:
            before, after = nearest(before, after, length - self._least(options))
        return before, after, options

    def _least(self, options: Sequence[Ids]) -> int:
        return max(map(len, options)) + self.vocabulary.overhead(2)

    def prompt_lengths(self, records: Sequence[Question]) -> list[tuple[int, int]]:
        return [
            (len(before) + len(after) + self._least(options), self._least(options))
            for before, after, options in map(self.parts, records)
        ]
