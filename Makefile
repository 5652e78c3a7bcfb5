PYTHON ?= python3
ARGS ?= experiment=ood_tweets hydra/launcher=joblib
BIN := .venv/bin

.PHONY: run test test-slow lint

run: .venv/installed
	$(BIN)/python run.py $(ARGS)

# One thread a worker: torch and BLAS spin while they wait for a core.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

test: .venv/installed
	$(PYTEST) -m "not slow"

test-slow: .venv/installed
	$(PYTEST) -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	-$(BIN)/python -m mtm.baselines.install_gensim
	touch $@
