PYTHON ?= python3
# The newest jax needs Python 3.12.
NEW_PYTHON ?= python3.12
BIN := .venv/bin
INSTALLED := .venv/.installed
UV ?= $(BIN)/uv
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile

.PHONY: install demo test test-all test-exhaustive lint gpu-check test-lowest test-newest

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

# Trains on generated 6x6 tactics maps, and leaves one new folder under runs/.
demo: $(INSTALLED)
	$(BIN)/plyzero train tactics-6x6 --minutes 4

test: $(INSTALLED)
	$(PYTEST) -m "not slow and not exhaustive"

test-all: $(INSTALLED)
	$(PYTEST) -m "not exhaustive"

test-exhaustive: $(INSTALLED)
	$(PYTEST) -m exhaustive

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The targets below are not part of CI. Each has an environment of its own under .venvs/.

$(BIN)/uv:
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

# Compiles for an H100, and needs no GPU. For a part: make gpu-check ARGS="--presets xiangqi"
gpu-check: .venvs/gpu-check/.installed
	.venvs/gpu-check/bin/python -m experiments.accelerator.check $(ARGS)

.venvs/gpu-check/.installed: pyproject.toml experiments/accelerator/requirements.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(NEW_PYTHON) $(@D)
	$(UV) pip install --quiet --python $(@D) --editable ".[pgx]" -r experiments/accelerator/requirements.txt
	touch $@

# Between them, these tests call every library that the package and its extras ask for.
TESTS ?= $(addprefix tests/plyzero/,training search store sweeps arena cli serve/test_routes.py) \
	tests/plyzero/agents/tactics $(wildcard tests/envs_jax/*.py)
LIBRARIES := --editable ".[pgx,tactics,sweep,tensorboard,pettingzoo,play]"
TOOLS := pytest hypothesis httpx tensorboard

test-lowest: | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .venvs/lowest
	$(UV) pip install --quiet --python .venvs/lowest --upgrade --resolution lowest-direct $(LIBRARIES)
	$(UV) pip install --quiet --python .venvs/lowest $(TOOLS)
	.venvs/lowest/bin/pytest -m "not exhaustive" $(TESTS)

test-newest: | $(UV)
	$(UV) venv --quiet --allow-existing --python $(NEW_PYTHON) .venvs/newest
	$(UV) pip install --quiet --python .venvs/newest --upgrade $(LIBRARIES) $(TOOLS)
	.venvs/newest/bin/pytest -m "not exhaustive" $(TESTS)
