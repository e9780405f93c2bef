# `make test VENV=$CONDA_PREFIX` uses an existing environment, and installs nothing.
VENV ?= .venv
PYTHON ?= python3
# The versions that were tested. `make test CONSTRAINTS=` takes the newest releases instead.
CONSTRAINTS ?= constraints.txt
# The release of PyTorch to take where a target needs it, such as TORCH=torch==2.13.0.
TORCH ?=
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadscope
needs = $(if $(filter .venv,$(VENV)),.venv/.has-$(1))

.PHONY: run lab test test-ci test-all lint figures results bench constraints

run: $(call needs,test)
	$(BIN)/faceillum run

lab: $(call needs,test)
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks

test: $(call needs,test)
	$(PYTEST) --doctest-modules --nbval --nbval-current-env -m "not ci and not slow"

test-ci: $(call needs,test-ci)
	$(PYTEST) -m ci tests

test-all: test test-ci $(call needs,test-all)
	$(BIN)/pytest -m slow tests

lint: $(call needs,test)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

figures: $(call needs,test)
	$(BIN)/python scripts/rebuild_notebooks.py

results: $(call needs,results)
	$(BIN)/faceillum run notebooks/benchmarks/*.ipynb -p root "$(FACEILLUM_DATA)"

bench: $(call needs,bench) .venv-mediapipe/.ready
	$(BIN)/pytest -q tests/benchmarks

# PyTorch is left out, since the right build depends on the machine, and so are the benchmarks' peers.
constraints: $(call needs,test)
	$(BIN)/python -m pip install --quiet uv
	echo torch | $(BIN)/uv pip compile pyproject.toml --extra test-all --excludes - --universal \
		--python-version 3.11 --upgrade --no-annotate --custom-compile-command "make constraints" \
		--quiet --output-file constraints.txt

.venv/.has-%: pyproject.toml $(CONSTRAINTS) | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --prefer-binary $(addprefix --constraint ,$(CONSTRAINTS)) \
		--editable ".[$*]" $(if $(filter test test-ci,$*),,$(TORCH))
	touch $@

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))' || { \
		echo "faceillum needs Python 3.11 to 3.14, and $(PYTHON) is $$($(PYTHON) -V 2>&1)."; \
		echo "Name another, as in: make run PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv .venv

.venv-mediapipe/.ready:
	$(PYTHON) -m venv .venv-mediapipe
	.venv-mediapipe/bin/python -m pip install --quiet mediapipe==0.10.14
	touch $@
