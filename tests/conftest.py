import os

# Tiny models gain nothing from threads, and the tests run side by side.
os.environ["OMP_NUM_THREADS"] = "1"
# Most tests compare with float32 references, so no processor may show its bfloat16. The fixture of that name undoes it.
os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE_VNNI"
os.environ["GLOO_SOCKET_IFNAME"] = "lo"

import gc
import signal
from types import SimpleNamespace

import pytest
from helpers import PAIRS, PAIRS_DEV, QUESTIONS, QUESTIONS_DEV
from hypothesis import settings

import semtasks
from semtasks.cli.app import main

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Every training run collects garbage, which would walk all of torch's and transformers' objects each time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """Translations are cached per test, and the official data's address leads nowhere."""
    from huggingface_hub import constants  # noqa: F401  (it reads XDG_CACHE_HOME once, on import)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("semtasks.data.fetching.RAW_FILES", "unreachable://files")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from semtasks.experiments.stand_ins import tiny_model

    folder = tmp_path_factory.mktemp("models")
    return lambda architecture="bert": str(tiny_model(folder / architecture, architecture))


@pytest.fixture(scope="session")
def runs(tiny, tmp_path_factory):
    """One finished run for each head, trained when first asked for."""
    folder = tmp_path_factory.mktemp("runs")

    def run(head):
        out = folder / head
        if not out.exists():
            common = {"out": out, "model": tiny(), "head": head, "epochs": 2, "lr": 1e-3, "max_length": 96}
            common["precision"] = "fp32"  # whatever processor the first test to ask has pretended to have
            if head in ("classifier", "cloze"):
                semtasks.train_mc(train=QUESTIONS, dev=QUESTIONS_DEV, **common)
            else:
                semtasks.train_sim(train=PAIRS, dev=PAIRS_DEV, features=head == "bi", **common)
        return out

    return run


@pytest.fixture
def bfloat16(monkeypatch):
    """As if the processor had bfloat16. It is emulated, which is slow but gives the same numbers."""
    monkeypatch.setattr("semtasks.encoders.runtime.native_bfloat16", lambda: True)


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        for number, handler in handlers.items():
            signal.signal(number, handler)
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return call
