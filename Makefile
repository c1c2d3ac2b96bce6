PYTHON ?= python3
VENV ?= .venv
# Relative, because make splits a name at each space and the clone's folder may have one.
BIN := $(VENV)/bin
SOURCE := $(wildcard plugins extensions sandbox benchmarks)
# The oldest and the newest ansible-core that we claim, and a Python that runs them all.
ANSIBLE_VERSIONS ?= 2.18.0 2.22.0
ANSIBLE_PYTHON ?= python3.13

export PATH := $(abspath $(BIN)):$(PATH)
# The tests start hundreds of Pythons, which would each compile Ansible again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo sandbox sandbox-with-queues unit test ansible-versions chaos bench lint setup clean

demo: $(VENV)/.demo-installed ## Start throwaway clusters, run the playbooks on them, and stop them
	$(BIN)/python -m sandbox demo

sandbox: $(VENV)/.demo-installed ## Start the tutorial's cluster and leave it up until Ctrl-C
	$(BIN)/python -m sandbox up

sandbox-with-queues: $(VENV)/.demo-installed ## The same for a cluster that suits examples/import and examples/gang
	$(BIN)/python -m sandbox queues

unit: $(VENV)/.installed ## Run the tests that need no server; PYTEST_ARGS narrows them
	$(BIN)/pytest tests/unit $(PYTEST_ARGS)

test: setup ## Run all tests but the long ones; PYTEST_ARGS narrows them
	$(BIN)/pytest -n 3 --dist loadgroup -m 'not long' $(PYTEST_ARGS)

ansible-versions: $(ANSIBLE_VERSIONS:%=$(VENV)/ansible-%/.installed) ## Test secrets and the forked runner on each of ANSIBLE_VERSIONS
	for version in $(ANSIBLE_VERSIONS); do \
	  $(VENV)/ansible-$$version/bin/pytest tests/integration/test_secrets.py tests/integration/test_ways_to_run.py || exit; \
	done

chaos: setup ## Run the long tests, 220 seeded storms of faults, and 108 more beside Kueue
	$(BIN)/pytest -n 3 --dist loadgroup -m long
	BATCHOPS_TWIN_RUNS=7 $(BIN)/pytest -m 'not long' tests/integration/beside_kueue/test_twins.py
	BATCHOPS_CHAOS_RUNS=220 BATCHOPS_KUEUE_RUNS=108 $(BIN)/pytest -n 4 -m 'not long' tests/integration/test_chaos.py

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

$(VENV)/ansible-%/.installed: requirements-demo.txt constraints.txt
	$(ANSIBLE_PYTHON) -m venv $(@D)
	grep -v '^ansible-core==' constraints.txt > $(@D)/constraints.txt
	$(@D)/bin/pip install --quiet ansible-core==$* hypothesis pytest pytest-timeout \
	  --requirement requirements-demo.txt --constraint $(@D)/constraints.txt
	touch $@

clean:
	rm -rf $(VENV) .sandbox
