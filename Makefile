# `make test VENV=$CONDA_PREFIX` uses an existing environment, and installs nothing.
VENV ?= .venv
PYTHON ?= python3
# The release of PyTorch to take where a target needs it, such as TORCH=torch==2.13.0.
TORCH ?=
BIN := $(VENV)/bin
needs = $(if $(filter .venv,$(VENV)),.venv/.has-$(1))

.PHONY: run lab test test-all lint figures results bench

run: $(call needs,test)
	$(BIN)/faceillum run

lab: $(call needs,test)
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks

test: $(call needs,test)
	$(BIN)/pytest --doctest-modules faceillum
	$(BIN)/pytest --nbval --nbval-current-env -m "not slow"

test-all: test $(call needs,test-all)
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

.venv/.has-%: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --prefer-binary --editable ".[$*]" $(if $(filter test,$*),,$(TORCH))
	touch $@

.venv-mediapipe/.ready:
	$(PYTHON) -m venv .venv-mediapipe
	.venv-mediapipe/bin/python -m pip install --quiet mediapipe==0.10.14
	touch $@
