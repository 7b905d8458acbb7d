PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check wheel bench bench-tiny

demo: .venv/.product
	$(BIN)/hailmap demo

test: .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: | $(BIN)/python
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	set -e; folder=$$(mktemp -d); trap 'rm -r "$$folder"' EXIT; $(PYTHON) -m venv "$$folder"; cd "$$folder"; \
	for source in "$$(ls -t "$(CURDIR)"/dist/*.whl | head -1)" "git+file://$(CURDIR)"; do \
		bin/pip install --quiet --constraint "$(CURDIR)/constraints.txt" "$$source"; \
		bin/hailmap demo; grep -q Leaflet hailmap-demo/report.html; \
		bin/pip uninstall --quiet --yes hailmap; rm -r hailmap-demo; \
	done

bench: .venv/.product .venv/peers/.ready
	$(BIN)/python benchmarks/race/run.py --peers .venv/peers/bin/python $(TRACES) small $(OPTIONS)

bench-tiny: .venv/.dev
	OPENBLAS_NUM_THREADS=1 PYTHON=$(BIN)/python benchmarks/tiny.sh

.venv/peers/.ready: benchmarks/race/peers.txt | $(BIN)/python
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --requirement $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.product
