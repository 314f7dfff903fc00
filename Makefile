PYTHON ?= python3
ROOT ?= .
BIN := .venv/bin

.PHONY: run test test-programs test-core lint fuzz bench interop installs docs pin

run: .venv/.installed
	@$(BIN)/juju start --root "$(ROOT)" $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadgroup -m "not programs" $(ARGS)

# The tests that drive a browser, a screen, ffmpeg, a model, language servers, toolchains or test
# runners, and those that follow the manual's examples or tour every command.
test-programs: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadgroup -m programs $(ARGS)

# The quick part: reading, editing, history and the rules, without sandboxes, servers or browsers.
CORE := config edits files fs history notes policy registry secrets store tree
test-core: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadgroup $(addprefix tests/jujucore/,$(CORE)) $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/mypy --strict --platform darwin --cache-dir .mypy_cache/darwin src
	$(BIN)/lint-imports

fuzz: .venv/.installed-dev
	JUJU_FUZZ=long $(BIN)/pytest -n auto --dist worksteal fuzz tests/e2e/test_writers.py tests/compatibility/test_upgrades.py $(ARGS)

# It needs npm, and rg and fd for the peers. Downloads go into .bench.
bench: .venv/.installed-dev
	$(BIN)/python -m tests.bench.peers $(ARGS)
	$(BIN)/python -m tests.bench.timeline
	$(BIN)/python -m tests.bench.console

# Other people's clients against the HTTP server, and their test runners. It needs Node 22, Go and cargo.
# The checks of language servers need rust-analyzer, gopls and clangd.
interop: .venv/.installed-dev
	npm install --prefix tests/interop --no-package-lock --no-audit --no-fund --silent
	$(BIN)/pytest -n auto -rP tests/interop/check_*.py $(ARGS)

# From a wheel and from git, by pip and by uv. The file says how to choose Pythons and a user.
installs: .venv/.installed-dev
	$(BIN)/pytest tests/installs/check_installs.py $(ARGS)

docs: .venv/.installed-dev
	$(BIN)/python -m docs.generate

# At a release: records its interface, and a state folder if its store format is new.
# It refuses a break for which CHANGELOG.md has no upgrade step.
pin: .venv/.installed-dev
	$(BIN)/python -m tests.compatibility.surface
	$(BIN)/python -m tests.compatibility.outputs
	$(BIN)/python -m tests.compatibility.releases

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "JUJU needs Python 3.11 or newer: make PYTHON=python3.11")'
	@$(PYTHON) -m venv .venv >&2

.venv/.installed: pyproject.toml | $(BIN)/python
	@$(BIN)/python -m pip install --quiet --editable . >&2 </dev/null
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	@$(BIN)/python -m pip install --quiet --editable '.[dev]' >&2 </dev/null
	@touch $@ .venv/.installed
