"""`make precision`: what bfloat16 and 8 bits cost a model's score on a labelled file, against float32."""

import argparse
import tempfile
from pathlib import Path

import semtasks
from semtasks.encoders import runtime

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold")
    parser.add_argument("--model", required=True)
    parser.add_argument("--max-length", type=int)
    parser.add_argument("--only", nargs="+", default=["int8", "bf16"])
    options = parser.parse_args()
    runtime.native_bfloat16 = lambda: True  # emulated if need be: slow, but the same numbers
    with tempfile.TemporaryDirectory() as scratch:

        def predictions(precision):
            how = {"max_length": options.max_length, "device": "cpu", "precision": precision}
            return semtasks.predict(options.gold, model=options.model, out=Path(scratch, f"{precision}.csv"), **how)

        exact = predictions("fp32")
        for precision in options.only:
            found = semtasks.compare(options.gold, predictions(precision), exact)
            low, high = found.ci95
            print(f"{precision}: {found.difference:+.4f} [{low:+.4f}, {high:+.4f}] from {found.b:.4f}", flush=True)
