PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test test-slow lint constraints

install: .venv/installed

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/worldatlas demo

test: install
	-$(BIN)/worldatlas weights pull sam2_tiny sam2_base_plus owlvit
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test-slow: install
	-$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[cuda]"
	$(BIN)/worldatlas weights pull sam2_tiny sam2_base_plus
	$(BIN)/python -m pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After upgrading packages in .venv and passing the tests.
constraints:
	{ echo "# The versions that the tests ran on. Written by: make constraints"; \
	  $(BIN)/python -m pip freeze --exclude-editable; } > constraints.txt
