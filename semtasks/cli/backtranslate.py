from typing import Annotated

from typer import Argument, Option

import semtasks
from semtasks import console
from semtasks.cli import flags
from semtasks.data.options import ReadOptions


@flags.reads_data
def backtranslate(
    *,
    file: Annotated[str, Argument(help="Questions or article pairs.")],
    out: flags.OutFile,
    via: Annotated[
        list[str] | None,
        Option(
            metavar="LANG",
            help="The language to go through (default: fr, es for apertium, or else one that works). Repeatable.",
        ),
    ] = None,
    source: Annotated[
        str | None,
        Option(metavar="LANG", help="The language of articles without one (default en for questions)."),
    ] = None,
    backend: Annotated[
        str,
        Option(
            metavar="local|apertium|google|libre",
            help="local and apertium run on this machine. google sends your text to Google, and libre to --url.",
        ),
    ] = "local",
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="The server. A key is read from LIBRETRANSLATE_API_KEY."),
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="For local: a seq2seq model (default opus-mt).")] = None,
    cache: Annotated[
        str | None, Option(metavar="DIR", help="Where translations are kept (default ~/.cache/semtasks).")
    ] = None,
    workers: Annotated[int, Option(metavar="N", help="Requests at once.")] = 3,
    rate: Annotated[float, Option(metavar="X", help="The most requests a second.")] = 4,
    timeout: Annotated[float, Option(metavar="SECONDS", help="How long to wait for a reply.")] = 30,
    retries: Annotated[int, Option(metavar="N", help="Further tries of a request that fails.")] = 4,
    device: flags.Device = "auto",
    batch_size: Annotated[int, Option(metavar="N", help="For local: sentences in one batch.")] = 16,
    read: ReadOptions,
) -> None:
    """Make new training rows by translating each article out and back.

    Only the new rows are written; pass them as a second --train. Text leaves the machine only if --backend names a
    service.
    """
    done = semtasks.augment_backtranslate(
        file,
        out=out,
        via=via or (),
        source=source,
        backend=backend,
        url=url,
        model=model,
        cache=cache,
        workers=workers,
        rate=rate,
        timeout=timeout,
        retries=retries,
        device=device,
        batch_size=batch_size,
        read=read,
    )
    console.result(f"Wrote {done.written:,} new row(s) to {done.path}; {sum(done.skipped.values()):,} left out.")
