PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint docs translations lock

demo: .venv/installed
	@$(BIN)/deskhand demo $(ARGS)

# More workers than a small machine has cores, since many tests wait on a server.
# Each takes a run of neighbouring files, so that only one starts a given browser or loads a given SDK.
# Many tests start the command line, which would compile the source each time if no bytecode were kept.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 4 --dist worksteal
NOT_OPT_IN := not (real_model or soak or kdeconnectd)

test: .venv/installed-dev
	$(PYTEST) -m "not slow and $(NOT_OPT_IN)" $(ARGS)

test-slow: .venv/installed-dev
	$(PYTEST) -m "slow and $(NOT_OPT_IN)" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/deskhand config reference --into docs/configuration.md

# To start a new language: make translations ARGS=fr
translations: .venv/installed
	$(BIN)/python -m tests.support.translations $(ARGS)

# Needs uv. Versions that are already pinned stay as they are.
lock:
	uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate -o constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Deskhand needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/installed
