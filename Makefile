PYTHON ?= python3
CONFIG ?= configs/meetup_blr.yaml
BIN := .venv/bin

.PHONY: run reproduce leaderboard test lint bench docs

run: .venv/.base
	$(BIN)/hinexp run $(CONFIG) $(ARGS)

reproduce: .venv/.extras
	$(BIN)/hinexp reproduce $(ARGS)

leaderboard: .venv/.extras
	$(BIN)/hinexp leaderboard $(ARGS)

test: .venv/.extras .venv/.group-test
	$(BIN)/pytest -q -n 2 $(ARGS)

lint: .venv/.extras .venv/.group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry hinexp

bench: .venv/.extras .venv/.lenskit
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/.base
	$(BIN)/python docs/generate.py

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/pip install -q -e .
	touch $@

.venv/.extras: .venv/.base
	$(BIN)/pip install -q -e ".[all]"
	touch $@

.venv/.group-%: .venv/.base
	$(BIN)/pip install -q --group $*
	touch $@

# LensKit needs an older pandas, so it gets a folder of its own, with what .venv lacks.
.venv/.lenskit: .venv/.group-bench
	$(BIN)/pip install -q --upgrade --no-deps --target .venv/lenskit lenskit==2025.8.1 pandas==2.3.3 \
		backports.zstd deepmerge humanize isal lazy-loader more-itertools prettytable py-cpuinfo \
		pydantic-settings python-dotenv pytz pyzmq structlog wcwidth xopen zlib-ng
	touch $@
