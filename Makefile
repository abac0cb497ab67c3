PYTHON ?= python3
BIN := .venv/bin
OLD := .venv-oldest/bin
# One thread per process: the tests run in several.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test test-oldest lint docs installs

demo: .venv/base.stamp
	$(BIN)/python examples/demo.py

test: .venv/dev.stamp
	$(ONE_THREAD) $(BIN)/python -m pytest -q -n auto

test-oldest: .venv-oldest/test.stamp
	$(ONE_THREAD) $(OLD)/python -m pytest -q -n auto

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

.venv-oldest/test.stamp: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	$(OLD)/python -m pip install -q -e ".[test]" "scikit-learn==1.7.*" "pandas==2.*"
	touch $@
