PYTHON ?= python3
BIN := .venv/bin
# 0.1.0, whose clients must keep working.
RELEASE := 7114564
EXTRAS := celery,kafka,postgres,rabbitmq,sqs
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# The tests start hundreds of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo practice demo-picture test test-full-size test-lowest test-lowest-quick coverage bench chaos lint format proto

run: .venv/.run
	@REDRIVE_HTTP_LISTEN="$${REDRIVE_HTTP_LISTEN-127.0.0.1:8051}" $(BIN)/redrive-server serve

demo: .venv/.run
	@$(BIN)/python -m examples.demo

practice: .venv/.run
	@$(BIN)/python -m examples.demo --practice

demo-picture: .venv/.run
	@$(BIN)/python -m examples.demo --picture docs/demo.svg

test: .venv/.test
	$(BIN)/pytest --numprocesses=auto $(PYTEST_FLAGS)

test-full-size: .venv/.test
	$(BIN)/pytest -m full_size $(PYTEST_FLAGS)

# Old libraries use what their own dependencies have since deprecated.
test-lowest: .venv/.lowest
	.venv/lowest/bin/pytest --numprocesses=auto -W ignore::DeprecationWarning $(PYTEST_FLAGS)

test-lowest-quick: .venv/.lowest
	.venv/lowest/bin/pytest -W ignore::DeprecationWarning @tests/every_dependency.txt $(PYTEST_FLAGS)

coverage: .venv/.test
	$(BIN)/pytest --numprocesses=auto --cov $(PYTEST_FLAGS)

bench: .venv/.bench
	@$(BIN)/python -m bench $(BENCH_FLAGS)

chaos: .venv/.run
	@$(BIN)/python -m chaos $(CHAOS_FLAGS)

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy chaos examples tests/client/typing_cases.py
	$(BIN)/lint-imports
	$(BIN)/python tools/check_cycles.py
	$(BIN)/buf lint
	git archive $(RELEASE) buf.yaml proto | $(BIN)/buf breaking --against '-#format=tar'
	$(BIN)/buf format --diff --exit-code
	$(BIN)/python tools/generate_protos.py --check
	$(BIN)/python tools/generate_api_reference.py --check

format: .venv/.lint
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	$(BIN)/buf format --write

proto: .venv/.lint
	$(BIN)/python tools/generate_protos.py
	$(BIN)/python tools/generate_api_reference.py

# Dependency groups need pip 25.1.
.venv/.pip:
	$(PYTHON) -m venv .venv
	$(INSTALL) 'pip>=25.1'
	@touch $@

.venv/.run: pyproject.toml | .venv/.pip
	$(INSTALL) --editable '.[$(EXTRAS)]'
	@touch $@

.venv/.lowest: .venv/.uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --only-binary :all: \
		--editable '.[$(EXTRAS)]' --group test
	.venv/lowest/bin/python tools/check_floors.py
	@touch $@

.venv/.%: .venv/.run
	$(INSTALL) --group $*
	@touch $@
