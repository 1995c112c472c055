PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LINKS = .mypy_cache/links
# The folder with the real files, for the starter models, the benchmarks and the tests that use them.
LOANFOREST_DATA ?= ../shared/data
export LOANFOREST_DATA := $(abspath $(LOANFOREST_DATA))

.PHONY: run install test lint bench starters requirements

run: install
	$(BIN)/loanforest serve

install: $(VENV)/.installed

test: $(VENV)/.test
	$(BIN)/pytest

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p $(LINKS) && ln -sfn $(CURDIR) $(LINKS)/loanforest && ln -sf $(CURDIR)/ml $(CURDIR)/benchmarks $(LINKS)
	cd $(LINKS) && $(abspath $(BIN))/mypy --config-file $(CURDIR)/pyproject.toml
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks

# Every copy of these stays in git for good, so regenerate them rarely.
starters: install
	export LOANFOREST_HOME="$$(mktemp -d)" DATABASE_URL= && \
	$(BIN)/loanforest load "$(LOANFOREST_DATA)/loans_2007_2011.csv.gz" "$(LOANFOREST_DATA)/rejections_2009_2011.csv.gz" && \
	$(BIN)/loanforest train approval grade quality survival && \
	cp "$$LOANFOREST_HOME"/models/*.pkl lending/lendingclub/starters/ && rm -r "$$LOANFOREST_HOME"

PIN = $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make requirements"

requirements: install
	$(BIN)/pip install --quiet uv
	$(PIN) --extra test --output-file requirements-test.txt
	$(PIN) --constraint requirements-test.txt --output-file requirements.txt

$(VENV)/.installed: pyproject.toml requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@

$(VENV)/.test: $(VENV)/.installed requirements-test.txt
	$(BIN)/pip install --quiet --requirement requirements-test.txt
	touch $@

$(VENV)/.bench: $(VENV)/.test
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[bench]"
	touch $@
