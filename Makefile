PYTHON ?= python3
BIN := .venv/bin
DEMO := -m smollm2-360m
# Compile only the library that collab calls.
ONLY_LLAMA := SKBUILD_BUILD_TARGETS=llama \
	SKBUILD_CMAKE_DEFINE="LLAVA_BUILD=OFF;CMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/only-llama.cmake"

.PHONY: demo install test check docs

demo: .venv/.installed
	$(BIN)/collab ask $(DEMO) -f samples/documents "Who is on call this week?"
	@echo
	$(BIN)/collab ask $(DEMO) -n 5 "Ana has 3 boxes with 4 apples in each. How many apples does she have?"
	@echo && mkdir -p runs && rm -f runs/demo.csv
	$(BIN)/collab label $(DEMO) samples/reviews.csv --choice positive --choice negative \
		-i "Is the review positive or negative?" -o runs/demo.csv
	@echo && cat runs/demo.csv

install: .venv/.installed

test: .venv/.installed
	$(BIN)/pytest

check: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/write_commands.py

.venv/.installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "collab needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv
	@echo "Installing. The first time, llama.cpp compiles for several minutes while pip says 'Building wheel'."
	$(ONLY_LLAMA) $(BIN)/python -m pip install -e '.[dev]'
	touch $@
