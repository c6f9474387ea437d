"""The command line in processes of its own. They fork from one with the libraries loaded, to save time."""

import multiprocessing
import os
import signal
import socket
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["semtasks.training.job", "semtasks.cli.app", "scipy.stats", "transformers.models.bert.modeling_bert"]
)


def _main(arguments, environment, log, prepare):
    import torch
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from semtasks.cli.app import main

    os.environ.update(environment)
    # A background job or nohup may have left these ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with Path(log).open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    steps = []

    def after_step(optimizer, *_):
        if isinstance(optimizer, torch.optim.AdamW):
            steps.append(1)
            prepare(len(steps))

    register_optimizer_step_post_hook(after_step)
    main(arguments)


def nothing(step):
    pass


class Command:
    """`after_step(n)` runs in the process, after its n-th training step. It must be a module's own function."""

    def __init__(self, arguments, log, after_step=nothing, **environment):
        self._log = log
        given = ([*map(str, arguments)], {name: str(value) for name, value in environment.items()}, log, after_step)
        self.process = _CONTEXT.Process(target=_main, args=given)
        self.process.start()

    def wait(self):
        """The exit status, or None if it hangs, and all that it printed."""
        self.process.join(90)
        status = self.process.exitcode
        self.process.kill()
        return status, self._log.read_text()


def two_ranks(arguments, folder, after_step=(nothing, nothing)):
    """As a cluster's operator starts them: with no LOCAL_RANK, and nothing that ends one when the other fails."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free.getsockname()[1], "WORLD_SIZE": 2}
    ranks = [Command(arguments, folder / f"rank{n}.log", after_step[n], RANK=n, **meeting) for n in range(2)]
    return [rank.wait() for rank in ranks]
