PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-slow lint

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/worldatlas demo

test: install
	-$(BIN)/worldatlas weights pull sam2_tiny sam2_base_plus
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-slow: install
	$(BIN)/worldatlas weights pull sam2_tiny sam2_base_plus
	$(BIN)/python -m pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
