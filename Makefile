PYTHON ?= python3
BIN := .venv/bin
GENERATED ?= server

.PHONY: demo test install lint pytest browser protos

demo: install
	$(BIN)/altquery demo

# Side by side, as each keeps one core busy.
test: .venv/installed-dev
	$(MAKE) --jobs=2 --output-sync=target lint pytest

pytest: .venv/installed-dev browser
	$(BIN)/pytest

# The playground's test needs Chromium. Outside CI nothing is installed system-wide, and that test skips.
browser:
ifdef CI
	command -v chromium || (apt-get update -qq && apt-get install -qq --no-install-recommends chromium curl >/dev/null)
endif

install: .venv/installed

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/buf lint
	$(BIN)/lint-imports
	$(BIN)/mypy

protos: .venv/installed-dev
	$(BIN)/python -m grpc_tools.protoc -I protos --python_out=$(GENERATED) \
		--plugin=$(BIN)/protoc-gen-mypy --mypy_out=quiet:$(GENERATED) protos/altquery/v1/query.proto

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev,triton]"
	touch $@
