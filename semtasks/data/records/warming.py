"""Loading ahead of time what reading would load on first use, so that a model's calls open no file."""

from semtasks.data.records import languages


def warm_up(*, detector: bool) -> None:
    import difflib  # noqa: F401

    import ftfy.badness  # noqa: F401
    import pandas

    from semtasks.data.records import segmenting  # noqa: F401

    pandas.DataFrame([{"id": ""}]).to_dict("records")
    languages.code("German")
    languages.of_pair("pt-br")
    if detector:
        languages.detect("A text.")
