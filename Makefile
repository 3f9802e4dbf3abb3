# Needs only Python 3.11+, git and make. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: test lint demo test-clients bench

test: .venv/installed
	$(BIN)/python -m pytest -n auto --dist worksteal -q $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv/installed
	$(BIN)/python examples/demo.py

test-clients: .venv/installed
	$(BIN)/python -m pytest -q tests_clients $(ARGS)

bench: .venv/installed
	$(BIN)/python benchmarks/run.py $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
