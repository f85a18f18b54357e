PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/discovery query "refund a duplicate charge" --config index/discovery.yaml

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

# On Linux, PyPI's torch brings several gigabytes of CUDA, so a CPU build is tried first.
.venv/torch:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "torch==2.13.0+cpu" 2>/dev/null \
	  || $(BIN)/pip install --quiet --retries 1 torch --index-url https://download.pytorch.org/whl/cpu \
	  || $(BIN)/pip install --quiet torch
	touch $@

.venv/installed: pyproject.toml | .venv/torch
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml tests/hosts/install_servers.sh | .venv/torch
	$(BIN)/pip install --quiet --editable ".[dev]"
	sh tests/hosts/install_servers.sh
	touch $@ .venv/installed
