# make demo    every stage on a made-up log, into out/, with a quick build that is only for that
# make test    unit, property and end-to-end tests; needs only Rust
# make lint    rustfmt, clippy, ruff, mypy, eslint and tsc; needs Python 3.11 and Node too
# make dist    a wheel and a .tar.gz for other machines, into target/dist; needs Python too
# make bench   the hot loops, then whole questions beside DuckDB, Polars and ClickHouse
#
# make PIPELINE=FILE builds, then runs that pipeline file (see docs/pipelines.md).
# PROFILE=dev builds sooner and runs slower.

PROFILE ?= release
OUT ?= out
CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
DEMO_BIN := $(TARGET)/demo/debug
BIN := $(TARGET)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
VENV ?= .venv
DIST ?= $(TARGET)/dist
MATURIN := $(TARGET)/maturin/bin/maturin
WEB := crates/report/web
SOURCES := Cargo.toml Cargo.lock $(shell find crates -name node_modules -prune -o -type f -print)

.PHONY: demo pipeline generated compatibility build web test test-web lint lint-rust lint-python lint-web
.PHONY: dist bench bench-explorer
.DELETE_ON_ERROR:
.DEFAULT_GOAL := $(if $(PIPELINE),pipeline,demo)

# The demo and the benchmarks name files under OUT as targets, where these characters have meanings. A pipeline does not.
special := $$ \# % : ; = ( ) [ ] * ? \ ' " ` & | < >
ifneq ($(strip $(word 2,$(value OUT)) $(foreach character,$(special),$(findstring $(character),$(value OUT)))),)
    ifneq ($(filter demo bench bench-explorer,$(or $(MAKECMDGOALS),$(.DEFAULT_GOAL))),)
        $(error Make cannot name the folder $(value OUT): give OUT= a path of letters, digits and - _ . /)
    endif
    FILES := out
else
    FILES := $(OUT)
endif

# The pipeline file is among those that `eventrail demo` writes.
demo: $(FILES)/demo/users.csv
	@$(MAKE) --no-print-directory -f pipelines/pipeline.mk BIN=$(DEMO_BIN)/ PIPELINE=$(<D)/pipeline.yaml OUT=$(FILES) FLAGS=--quiet \
	    && printf '\n%s\n' 'Open $(FILES)/report.html. The program that made it was built for the demo: it is many times slower' \
	    && echo 'than Eventrail, and reads only local files. For your own data: cargo install --locked --path .'

$(FILES)/demo/users.csv: $(DEMO_BIN)/eventrail
	$(DEMO_BIN)/eventrail demo $(@D)

# One program, unoptimised and with no optional feature, under every stage's name. What it compiles, `make test` can use.
$(DEMO_BIN)/eventrail: $(SOURCES)
	CARGO_INCREMENTAL=0 CARGO_BUILD_BUILD_DIR=$(TARGET) \
	    $(CARGO) build --locked --no-default-features --package eventrail --bin eventrail --target-dir $(TARGET)/demo
	@for stage in $(notdir $(wildcard packaging/wheel/scripts/*)); do ln -sf eventrail $(@D)/$$stage; done
	@touch $@

pipeline: build
	@$(MAKE) --no-print-directory -f pipelines/pipeline.mk BIN=$(BIN)/

# The files that follow from the flags. Tests fail when they are stale.
generated: build
	$(BIN)/eventrail plan --schema > pipelines/pipeline.schema.json
	$(BIN)/eventrail keywords | python3 pipelines/python/write_stages.py
	$(BIN)/eventrail man --markdown > docs/flags.md

# See fixtures/compatibility/README.md.
compatibility: build
	PATH="$(abspath $(BIN)):$$PATH" fixtures/compatibility/write.sh $(VERSION)

build: $(BIN)/eventrail

$(BIN)/eventrail: $(SOURCES)
	$(CARGO) build --locked --profile $(PROFILE)
	@touch $@

dist: $(MATURIN)
	packaging/dist.sh $< $(PROFILE) $(DIST)

$(MATURIN):
	python3 -m venv $(@D:/bin=)
	$(@D)/pip install --quiet --disable-pip-version-check 'maturin>=1.16,<2'

test:
	$(CARGO) test --locked --no-fail-fast

lint: lint-rust lint-python lint-web

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --all-targets -- -D warnings

# One folder at a time, since scripts in different folders share names.
lint-python: $(VENV)/installed
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	for folder in tests/bench pipelines fixtures/pipelines; do \
	    MYPYPATH=pipelines/python $(VENV)/bin/mypy $$folder || exit; done
	for system in darwin win32; do $(VENV)/bin/mypy --platform $$system pipelines/python/eventrail || exit; done

lint-web: $(WEB)/node_modules/.package-lock.json
	npm --prefix $(WEB) run lint

# The report's page is committed, so that installing needs no Node. `lint-web` fails when it is stale.
web: $(WEB)/node_modules/.package-lock.json
	npm --prefix $(WEB) run format
	npm --prefix $(WEB) run build

test-web: build $(WEB)/node_modules/.package-lock.json
	BIN="$(abspath $(BIN))" npm --prefix $(WEB) test

bench-explorer: build $(WEB)/node_modules/.package-lock.json $(FILES)/bench/wide
	BIN="$(abspath $(BIN))" npm --prefix $(WEB) run bench -- "$(abspath $(FILES)/bench/wide/parquet)"

$(WEB)/node_modules/.package-lock.json: $(WEB)/package-lock.json
	npm --prefix $(WEB) ci --no-audit --no-fund

$(VENV)/installed: tests/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

bench: build $(VENV)/installed $(FILES)/bench/events
	$(CARGO) bench --locked --bench hot_loops
	$(VENV)/bin/python -B tests/bench/bench.py $(FILES)/bench/events --bin $(BIN)

$(FILES)/bench/events: | $(VENV)/installed
	$(VENV)/bin/python -B tests/bench/make_events.py $@

$(FILES)/bench/wide: | $(VENV)/installed
	$(VENV)/bin/python -B tests/bench/make_wide.py $@
