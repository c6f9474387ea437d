"""`make precision`: what bfloat16 and 8 bits cost a model's score on a labelled file, against float32."""

import argparse
import tempfile
from contextlib import nullcontext
from pathlib import Path

import torch

import semtasks
from semtasks.encoders import runtime
from semtasks.encoders.kernels import onednn_has_bfloat16


class Emulated(torch.overrides.TorchFunctionMode):
    """bfloat16 products as the hardware makes them: summed in float32, then rounded. torch's own are far slower."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is not torch.nn.functional.linear or args[1].dtype != torch.bfloat16:
            return function(*args, **(kwargs or {}))
        with torch.autocast("cpu", enabled=False):
            return function(*(part if part is None else part.bfloat16().float() for part in args)).bfloat16()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold")
    parser.add_argument("--model", required=True)
    parser.add_argument("--max-length", type=int)
    parser.add_argument("--only", nargs="+", default=["int8", "bf16"])
    options = parser.parse_args()
    runtime.native_bfloat16 = lambda: True  # emulated if need be
    with tempfile.TemporaryDirectory() as scratch:

        def predictions(precision):
            how = {"max_length": options.max_length, "device": "cpu", "precision": precision}
            with Emulated() if precision == "bf16" and not onednn_has_bfloat16() else nullcontext():
                return semtasks.predict(options.gold, model=options.model, out=Path(scratch, f"{precision}.csv"), **how)

        exact = predictions("fp32")
        for precision in options.only:
            found = semtasks.compare(options.gold, predictions(precision), exact)
            low, high = found.ci95
            print(f"{precision}: {found.difference:+.4f} [{low:+.4f}, {high:+.4f}] from {found.b:.4f}", flush=True)
