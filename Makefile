PYTHON ?= python3
VENV ?= .venv
# Relative, because make splits a name at each space and the clone's folder may have one.
BIN := $(VENV)/bin
SOURCE := $(wildcard plugins extensions sandbox benchmarks)

export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo sandbox test chaos bench lint setup clean

demo: $(VENV)/.demo-installed ## Start throwaway clusters, run the playbooks on them, and stop them
	$(BIN)/python -m sandbox demo

sandbox: $(VENV)/.demo-installed ## Start a seeded cluster and leave it up until Ctrl-C
	$(BIN)/python -m sandbox up

test: setup ## Run all tests; PYTEST_ARGS narrows them
	$(BIN)/pytest -n 3 --dist loadgroup $(PYTEST_ARGS)

chaos: setup ## Run the modules through 220 seeded storms of faults, and the import through 108 beside Kueue
	BATCHOPS_CHAOS_RUNS=220 BATCHOPS_KUEUE_RUNS=108 $(BIN)/pytest -n 4 tests/integration/test_chaos.py

bench: setup ## Measure the import; BENCH_ARGS picks cases and rounds
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

lint: $(VENV)/.installed ## Run ruff, mypy, ansible-lint, ansible-test sanity and the documentation lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(SOURCE)
	ANSIBLE_COLLECTIONS_PATH="$$PWD/collections" $(BIN)/ansible-lint
	$(BIN)/python -m sandbox.sanity

setup: $(VENV)/.installed
	@$(BIN)/python -m sandbox install

$(VENV)/.demo-installed: requirements-demo.txt constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements-demo.txt --constraint constraints.txt
	touch $@

$(VENV)/.installed: $(VENV)/.demo-installed requirements.txt requirements-dev.txt
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --constraint constraints.txt
	touch $@

clean:
	rm -rf $(VENV) .sandbox
