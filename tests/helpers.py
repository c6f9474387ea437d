import csv
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from semtasks.data.options import ReadOptions
from semtasks.data.records.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.heads import HEADS
from semtasks.heads.recipes import resolve

ROOT = Path(__file__).parent.parent
QUESTIONS, QUESTIONS_DEV = SAMPLES / "questions_train.jsonl", SAMPLES / "questions_dev.jsonl"
PAIRS, PAIRS_DEV = SAMPLES / "pairs_train.csv", SAMPLES / "pairs_dev.csv"
ARTICLES = SAMPLES / "articles.jsonl"
DEV = {"classifier": QUESTIONS_DEV, "cloze": QUESTIONS_DEV, "cross": PAIRS_DEV, "bi": PAIRS_DEV}
SHARED = ROOT.parent / "shared" / "data"
needs_real_data = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data in ../shared/data is absent")
DAYS = [SAMPLES / f"days/{day}.jsonl" for day in ("monday", "tuesday", "wednesday")]


def read(path, **options):
    return DataFile(path, ReadOptions(**options)).labelled()


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file)) if Path(path).suffix == ".csv" else [json.loads(line) for line in file]


def predicted_numbers(path):
    return np.array([[float(row[name]) for name in row if name.startswith(("p_", "Over"))] for row in rows_of(path)])


def save(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def question(**changes):
    return {
        "article": "It rained.",
        "question": "A @placeholder day.",
        "options": ["wet", "dry"],
        "label": 0,
    } | changes


def load_head(name, model, runtime=None, **settings):
    import torch

    from semtasks.encoders.runtime import Runtime
    from semtasks.heads.base import open_head

    values = {"head": name, "model": str(model), "max_length": 96} | settings
    head = open_head(resolve(HEADS[name][0], values, {}))
    head.load(runtime or Runtime(torch.device("cpu")))
    return head


def loss_and_gradients(head, examples):
    import torch

    head.zero_grad()
    torch.manual_seed(0)
    loss = head.losses(examples).mean()
    loss.backward()
    return loss, {name: value.grad.clone() for name, value in head.named_parameters() if value.grad is not None}


def saved_step(run):
    from safetensors import safe_open

    try:
        with safe_open(run / "checkpoints" / "latest.safetensors", "pt") as file:
            return json.loads(file.metadata()["progress"])["step"]
    except (OSError, RuntimeError):
        return 0


def weights(run):
    from safetensors.torch import load_file

    return {name: value for path in (run / "model").glob("*.safetensors") for name, value in load_file(path).items()}


def largest_difference(first_run, second_run):
    first, second = weights(first_run), weights(second_run)
    assert first.keys() == second.keys()
    return max(float((first[name] - second[name]).abs().max()) for name in first)


@contextmanager
def serve(respond):
    """A loopback server. `respond(path, body)` returns (status, bytes) or (status, bytes, headers)."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content, *headers = respond(self.path, body)
            self.send_response(status)
            usual = {"Content-Length": len(content), "Content-Type": "text/html; charset=utf-8"}
            for name, value in (usual | dict(*headers)).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

        do_POST = do_HEAD = do_GET

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # clients that time out leave broken pipes
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
