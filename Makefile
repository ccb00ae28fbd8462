PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test servers lock

demo: .venv/.installed
	$(BIN)/footnote ask --docs examples/handbook "How long is parental leave?"

test: .venv/.developing servers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -q -n 2 --dist loadfile

servers:
	@sh tests/install-servers.sh

# Versions only, for every platform: no addresses, so it works with any mirror.
lock: .venv/.developing
	$(BIN)/uv pip compile --quiet --universal --all-extras --no-header --no-annotate \
		--python-version 3.11 pyproject.toml --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. This takes a minute or two, once."
	$(PIP) --editable .
	@touch $@

.venv/.developing: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/.installed
