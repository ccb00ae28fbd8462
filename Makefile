PYTHON ?= python3
BIN := .venv/bin
# Some pinned versions have no wheel for older Macs, so a Mac takes the newest that have one.
PINS := $(if $(filter Darwin,$(shell uname)),,--constraint constraints.txt)
PIP := $(BIN)/python -m pip install --quiet --no-compile --prefer-binary $(PINS)
# uv saves minutes. It does not read pip's settings, so behind a mirror pip takes over.
install = $(PIP) uv && $(BIN)/uv pip install --quiet --python $(BIN)/python $(PINS) --editable $(1) \
	|| $(PIP) --editable $(1)

# Modules are compiled on first use, since most of those installed are never imported.
# The tests start hundreds of processes, and each would compile the same modules again.
unexport PYTHONDONTWRITEBYTECODE
.PHONY: demo test lint wheel models servers lock

demo: .venv/.installed
	@$(BIN)/footnote chat --docs examples/handbook < examples/demo.txt

# -rsfE ends the output with what was skipped and why, and with what failed.
# Many tests wait on servers, so more run at once than a small machine has cores.
# NumPy's own threads would then only spin.
test:
	@$(MAKE) --no-print-directory -j 3 servers lint models
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -rsfE -n 5 --dist loadfile --no-loadscope-reorder

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

wheel: models
	@sh tests/try-the-wheel.sh

models: .venv/.developing
	@$(BIN)/python -m tests.shortcuts

servers:
	@sh tests/install-servers.sh

# Versions only, for every platform: no addresses, so it works with any mirror.
lock: .venv/.developing
	$(BIN)/uv pip compile --quiet --universal --all-extras --no-header --no-annotate \
		--upgrade --python-version 3.11 pyproject.toml --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, once."
	@$(call install,.)
	@touch $@

.venv/.developing: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,'.[dev]')
	@touch $@ .venv/.installed
