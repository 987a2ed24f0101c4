PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install demo test lint bench lock

install: $(INSTALLED)

# torch goes through pip, which honours a machine's own choice of build; uv is quicker for the rest.
$(INSTALLED): requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("labelaudit needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --no-compile --constraint requirements.lock uv torch
	$(BIN)/uv pip install --system-certs --python $(BIN)/python --compile-bytecode --no-deps --requirement requirements.lock --editable .
	touch $@

demo: install
	$(BIN)/labelaudit demo

# One thread a worker: torch's threads spin while they wait for each other.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS ?= rouge endpoint importing widths scaling label_studio generation memory pipeline

bench: install
	$(BIN)/uv pip install --system-certs --python $(BIN)/python --constraint requirements.lock ppi-python
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name; done

# The lock leaves out torch's CUDA libraries: the build of torch that pip picks names its own.
lock: install
	echo 'torch==2.13.0' | $(BIN)/uv pip compile --system-certs --quiet --universal --python-version 3.11 \
		pyproject.toml --extra local --extra ray --extra dev --constraint - --no-header --no-annotate \
		| grep -vE '^(nvidia-|cuda-|triton=)' > requirements.lock.new
	test -s requirements.lock.new && mv requirements.lock.new requirements.lock
