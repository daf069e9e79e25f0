PYTHON ?= python3
BIN := .venv/bin
GENERATED ?= server
BASELINE := protos/baseline.binpb

# Compiling every installed file takes long, so Python must be free to keep the byte code of those it uses.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test install lint breaking baseline pytest system-packages examples protos bench

demo: install
	$(BIN)/altquery demo

# Side by side, as each keeps one core busy. The examples build when lint is done.
test: .venv/installed-dev
	$(MAKE) --jobs=2 --output-sync=target lint pytest examples

pytest: .venv/installed-dev system-packages
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

# The playground's test needs Chromium. Outside CI nothing is installed system-wide, and that test skips.
# The Go example's libraries are found through apt's lists.
system-packages:
ifdef CI
	apt-get update -qq
	command -v chromium || apt-get install -qq --no-install-recommends chromium curl >/dev/null
endif

examples: .venv/installed-dev system-packages
	$(BIN)/python tests/example_builds.py

install: .venv/installed

lint: .venv/installed-dev breaking
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/buf lint
	$(BIN)/lint-imports
	$(BIN)/mypy

breaking: .venv/installed-dev
	$(BIN)/buf breaking --against $(BASELINE) --exclude-imports

# After adding to the API, so that the addition is guarded too.
baseline: breaking
	$(BIN)/buf build --exclude-source-info --output $(BASELINE)

bench: .venv/installed-dev
	$(BIN)/python benchmarks/run.py $(if $(DATA),--data "$(DATA)") $(OPTIONS)

protos: .venv/installed-dev
	$(BIN)/python -m grpc_tools.protoc -I protos --python_out=$(GENERATED) \
		--plugin=$(BIN)/protoc-gen-mypy --mypy_out=quiet:$(GENERATED) protos/altquery/v1/query.proto

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	$(BIN)/python -c "import altquery.cli.main, altquery.cli.replies, altquery.serve, torch"
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev,triton]"
	touch $@
