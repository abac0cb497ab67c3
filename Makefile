PYTHON ?= python3
BIN := .venv/bin
OLD := .venv-oldest/bin
NEW := .venv-newest/bin
# One thread per process: the tests run in several.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test test-oldest test-newest lint docs installs

demo: .venv/base.stamp
	$(BIN)/python examples/demo.py

test: .venv/dev.stamp
	$(ONE_THREAD) $(BIN)/python -m pytest -q -n auto

test-oldest: .venv-oldest/test.stamp
	$(ONE_THREAD) $(OLD)/python -m pytest -q -n auto

test-newest: .venv-newest/test.stamp
	$(ONE_THREAD) $(NEW)/python -m pytest -q -n auto

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev.stamp
	$(BIN)/sphinx-build -q -W --keep-going -E docs docs/_build

installs: .venv/dev.stamp
	bash .ci/installs $(BIN)/python

.venv/base.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/dev.stamp: .venv/base.stamp
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

# Every "name>=version" of the project and its extras, pinned to that version.
MINIMUMS := $(shell sed -n '/^dependencies/,/^test = /p' pyproject.toml \
	| grep -o '"[^"]*>=[0-9.]*"' | sed 's/>=/==/')

# Later releases of pyarrow need NumPy 2, but do not declare it.
.venv-oldest/test.stamp: pyproject.toml Makefile
	$(PYTHON) -m venv --clear .venv-oldest
	$(OLD)/python -m pip install -q -e ".[test]" $(MINIMUMS) "pyarrow<21"
	touch $@

# The second install lifts any cap that a test library puts on our own dependencies.
.venv-newest/test.stamp: pyproject.toml Makefile
	rm -rf .venv-newest
	micromamba create -q -y -p "$(CURDIR)/.venv-newest" -c conda-forge python pip
	$(NEW)/python -m pip install -q -e ".[test]"
	$(NEW)/python -m pip install -q --upgrade --upgrade-strategy eager -e .
	touch $@
