"""DataFrames, for which pandas is imported only when one is made. An idle poll and a digest then start sooner."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from semtasks.host import collecting_no_garbage

if TYPE_CHECKING:
    from pandas import DataFrame


def frame(rows: Sequence[object], columns: Sequence[str]) -> "DataFrame":
    with collecting_no_garbage():
        import pandas as pd

    return pd.DataFrame(rows, columns=columns)
