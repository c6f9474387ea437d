PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
# On Linux without an NVIDIA driver, a release that is known to work, if this Python has it. Elsewhere, the newest.
TORCH ?= $(shell [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null && echo torch==2.13.0 || echo torch)
ARGS ?=

.PHONY: install demo test lint reproduce bench memory languages precision news stories stories-scores \
	stories-left-out bench-stories bench-pages bench-polling

install: $(READY)

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -c "import torch" 2>/dev/null || $(BIN)/python -m pip install --quiet "$(TORCH)" \
		|| $(BIN)/python -m pip install --quiet torch
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/semtasks data sample --out demo
	$(BIN)/semtasks group demo/saved --out demo/stories.csv --report demo/stories.html
	$(BIN)/semtasks train-mc --recipe fast --model roberta-base --train demo/questions_train.jsonl --out demo/mc --overwrite
	$(BIN)/semtasks evaluate demo/questions_dev.jsonl --model demo/mc
	$(BIN)/semtasks train-sim --recipe fast --train demo/pairs_train.csv --out demo/sim --overwrite
	$(BIN)/semtasks evaluate demo/pairs_dev.csv --model demo/sim --report demo/report.html
	@echo
	@echo "Done. The samples are tiny, model-written and model-labelled, so these scores say little. Next:"
	@echo "  open demo/stories.html and demo/report.html in a browser"
	@echo "  source $(BIN)/activate"
	@echo "  semtasks group YOUR_ARTICLES --out stories.csv --report stories.html"
	@echo "  semtasks data check YOUR_FILE"
	@echo "  semtasks train-sim --recipe fast --train YOUR_FILE --out runs/mine    # or train-mc"

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

reproduce: $(READY)
	$(BIN)/semtasks reproduce $(if $(PROFILE),--profile $(PROFILE)) $(ARGS)

bench: $(READY)
	$(BIN)/python -m tests.bench.speed $(ARGS)

memory: $(READY)
	$(BIN)/python -m tests.bench.memory $(ARGS)

languages: $(READY)
	$(BIN)/python -m tests.bench.languages $(ARGS)

precision: $(READY)
	$(BIN)/python -m tests.bench.precision $(ARGS)

news: $(READY)
	$(BIN)/python -m tests.ready.build $(ARGS)

stories: $(READY)
	$(BIN)/python -m tests.ready.common_words
	$(BIN)/python -m tests.ready.stories $(ARGS)

stories-left-out: $(READY)
	$(BIN)/python -m tests.ready.left_out $(ARGS)

stories-scores: $(READY)
	$(BIN)/python -m tests.ready.scores $(ARGS)

bench-stories: $(READY)
	$(BIN)/python -m tests.bench.stories $(ARGS)

bench-pages: $(READY)
	$(BIN)/python -m tests.bench.pages $(ARGS)

bench-polling: $(READY)
	$(BIN)/python -m tests.bench.polling $(ARGS)
