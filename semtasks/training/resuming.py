"""What a resumed run takes over from the job that began it: the same arithmetic, over the same model."""

from dataclasses import replace

from semtasks import console
from semtasks.encoders.pretrained import Pretrained
from semtasks.encoders.processes import Processes
from semtasks.encoders.runtime import Runtime, claim_device
from semtasks.errors import InputError
from semtasks.heads import head_class
from semtasks.heads.base import revision_of, source_of
from semtasks.run.folder import RunFolder
from semtasks.run.record import RunRecord


def runtime(head: str, device: str, precision: str, processes: Processes, earlier: RunRecord | None) -> Runtime:
    chosen = Runtime.for_training(
        claim_device(device, processes),
        precision,
        processes,
        release_1=bool(earlier and earlier.from_release_1),
        allow_int8=head_class(head).learns_over_int8,
    )
    if earlier is None:
        return chosen
    before = earlier.precision or Runtime.choose(chosen.device, "auto", release_1=True).precision
    frozen = earlier.frozen_precision
    lacking = [name for name in (before, frozen) if name and not chosen.has(name)]
    if precision in ("auto", before) and not lacking:
        return replace(chosen, precision=before, frozen=frozen or (chosen.frozen and before))
    cause = f"this device lacks {lacking[0]}" if lacking else f"--precision is {precision}"
    console.warn(
        f"the run began in {before} and can't keep its arithmetic, since {cause}. It goes on in {chosen.precision}, so "
        "its weights will differ a little from an unbroken run's"
    )
    return chosen


def source(model: str, folder: RunFolder, earlier: RunRecord | None) -> tuple[Pretrained, str | None]:
    """The model and its revision. A checkpoint holds only the trained weights, so the rest must be as they were."""
    found = replace(source_of(model), plain_pooling=bool(earlier and earlier.from_release_1))
    before = earlier and earlier.model_revision
    now = revision_of(found, leaving_out=folder.path)
    if found.folder:
        if before and before != now:
            raise InputError(
                f"can't resume {folder.path}: the weights in {model} are not those that it began from. "
                "Put them back, or start again with --overwrite"
            )
        return found, now
    return (replace(found, revision=before), before) if before and before != now else (found, now)
