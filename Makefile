PYTHON ?= python3
BIN := .venv/bin
GENERATED ?= server

.PHONY: demo test install lint protos

demo: install
	$(BIN)/altquery demo

test: lint
	$(BIN)/pytest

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
