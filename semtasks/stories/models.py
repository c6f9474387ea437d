"""What a `model` argument means for stories: an encoder, and the scorer that reads its vectors."""

from dataclasses import dataclass

from semtasks.data.options import PathName
from semtasks.model.model import Model
from semtasks.run import ready
from semtasks.stories.grouping.scorer import Scorer


@dataclass(frozen=True)
class StoryModel:
    name: str
    encoder: PathName | Model
    revision: str | None
    scorer: Scorer
    has_own_scorer: bool


def story_model(model: PathName | Model | None) -> StoryModel:
    scorer = Scorer.from_bytes((ready.FOLDER / "stories-1" / "scorer.npz").read_bytes())
    if model is None or model in ready.STORY_NAMES:
        return StoryModel("stories-1", "granite-multilingual", "d6cffd338414d6a1c1f5decfad5fec62eebc90d5", scorer, True)
    return StoryModel(model.name if isinstance(model, Model) else str(model), model, None, scorer, False)
