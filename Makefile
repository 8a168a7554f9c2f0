PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench lock

demo: .venv/base
	$(BIN)/python -m nearwise.cli.demo build/demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench
	$(BIN)/python -m benchmarks $(ONLY)

# Needs uv. Run it after changing a dependency in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra all --group dev -o requirements/dev.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group bench -c requirements/dev.txt -o requirements/bench.txt

.venv/base: pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c requirements/dev.txt -e .
	touch $@

.venv/dev: .venv/base
	$(BIN)/pip install --quiet -r requirements/dev.txt
	touch $@

.venv/bench: .venv/dev requirements/bench.txt
	$(BIN)/pip install --quiet -r requirements/bench.txt
	touch $@
