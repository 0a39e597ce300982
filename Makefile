PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# The CPU build where pip's configuration offers one; the tests need no GPU.
TORCH ?= torch==2.13.0

.PHONY: demo test lint wheel-check

demo: $(VENV)/installed
	$(BIN)/blindner lodo

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check:
	PYTHON=$(PYTHON) TORCH=$(TORCH) .ci/check-wheel

$(VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile $(TORCH) --editable '.[dev,neural,encoder,cluster]'
	touch $@ $(VENV)/installed
