import semtasks
from semtasks import console


def models() -> None:
    """List the models that have a short name."""
    console.table(
        ["Name", "Parameters", "Languages", "Tokens", "Kind", "Checkpoint"],
        [
            [
                model.name,
                f"{model.million_parameters}M",
                "English" if model.languages == 1 else model.languages,
                model.max_length,
                model.kind,
                model.checkpoint,
            ]
            for model in semtasks.models()
        ],
    )
    console.note("Two ready models need no training: `news` scores pairs, and `stories` groups articles.")
    console.note("Any other Hugging Face encoder, or a folder that holds one, works too.")
