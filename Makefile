PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile

.PHONY: install demo test test-all test-exhaustive lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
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
