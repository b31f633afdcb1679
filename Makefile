PYTHON ?= python3
CLEAN = .venv/bin/python scripts/clean-env

.PHONY: demo test lint setup

demo: setup
	.venv/bin/holdfast demo

test: setup
	$(CLEAN) pytest -q -n auto

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable '.[dev]'
	touch $@
