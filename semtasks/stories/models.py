"""What a `model` argument means for stories: an encoder, and the scorer that reads its vectors."""

from dataclasses import dataclass

from semtasks.data.options import PathName
from semtasks.model.model import Model
from semtasks.run.stories import StoryFolder
from semtasks.stories.grouping.scorer import Scorer


@dataclass(frozen=True)
class StoryModel:
    name: str
    encoder: PathName | Model
    revision: str | None
    """The encoder's identity when the scorer was fitted."""
    scorer: Scorer
    has_own_scorer: bool
    """False where only an encoder was named."""


def story_model(model: PathName | Model | None) -> StoryModel:
    """None is the ready model. Anything but a run of `train-stories` is an encoder, and gets the ready scorer."""
    if model is None:
        return _of_run(StoryFolder.ready())
    if not isinstance(model, Model) and (run := StoryFolder.named(model)):
        return _of_run(run)
    name = model.name if isinstance(model, Model) else str(model)
    return StoryModel(name, model, None, _of_run(StoryFolder.ready()).scorer, has_own_scorer=False)


def _of_run(run: StoryFolder) -> StoryModel:
    record, scorer = run.read()
    return StoryModel(run.name, record.encoder, record.revision, Scorer.from_bytes(scorer), has_own_scorer=True)
