"""The small data sets that come with the package."""

from pathlib import Path

from semtasks.data.formats import folders
from semtasks.data.options import PathName
from semtasks.data.writing import atomic, check_creatable
from semtasks.errors import InputError

SAMPLES = Path(__file__).parent.parent / "samples"


def data_sample(out: PathName) -> list[Path]:
    """Copy the bundled, model-written and model-labelled samples into the folder `out`."""
    copies = {Path(out, name): (SAMPLES / name).read_bytes() for name in folders.files(SAMPLES)}
    check_creatable(Path(out).resolve())
    for target, content in copies.items():
        if target.exists() and (not target.is_file() or target.read_bytes() != content):
            raise InputError(f"{target} exists and is not the sample; choose another `out`")
    for target, content in copies.items():
        with atomic(target) as temporary:
            temporary.write_bytes(content)
    return list(copies)
