PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install ray demo quick test lint machines lowest bench lock

install: $(INSTALLED)

# torch goes through pip, which honours a machine's own choice of build; uv is quicker for the rest.
$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) .ci/machines.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --no-compile --constraint requirements.lock uv torch
	$(BIN)/uv pip install --system-certs --python $(BIN)/python --compile-bytecode --no-deps --requirement requirements.lock --editable .
	touch $@

ray: install
	$(BIN)/uv pip install --system-certs --python $(BIN)/python --constraint requirements.lock ray==2.61.0

demo: install
	$(BIN)/labelaudit demo

# One thread a worker: torch's threads spin while they wait for each other.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

quick: install
	$(PYTEST) -m "not heavy"

test: install
	$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

machines: install
	$(BIN)/python .ci/resolve.py

CORE_TESTS := tests/study tests/pipeline/importing tests/backends/endpoint tests/analysis/test_report.py \
	tests/judge/test_revising.py tests/labelaudit/test_public_tasks.py tests/labelaudit/test_status.py

# The core at the oldest releases that pyproject.toml admits, on the tests that need no more.
lowest: install
	$(BIN)/uv venv --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip install --system-certs --python $(VENV)/lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --system-certs --python $(VENV)/lowest pytest hypothesis
	$(VENV)/lowest/bin/pytest $(CORE_TESTS)

BENCHMARKS ?= commands checking dashboard rouge endpoint importing widths scaling many_classes label_studio generation long_prompts memory pipeline

bench: install
	$(BIN)/uv pip install --system-certs --python $(BIN)/python --constraint requirements.lock ppi-python
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name; done

# The lock leaves out torch's CUDA libraries: the build of torch that pip picks names its own.
lock: install
	$(BIN)/uv pip compile --system-certs --quiet --universal --python-version 3.11 pyproject.toml \
		--extra local --extra dev --constraint .ci/torch.txt --no-header --no-annotate \
		| grep -vE '^(nvidia-|cuda-|triton=)' > requirements.lock.new
	test -s requirements.lock.new && mv requirements.lock.new requirements.lock
