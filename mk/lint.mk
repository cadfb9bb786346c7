# `make lint FILES="a.c b.h"` checks only those C files.
FILES ?= $(sort $(shell find $(LIB_FOLDERS) cli python tests examples bench -name '*.[ch]' -o -name '*.cpp'))
PYTHON_FILES = setup.py $(sort $(shell find $(wildcard python tests bench examples tools) -name '*.py'))
PYTHON_SOURCES = $(filter-out tests/%,$(PYTHON_FILES))
LINT_FLAGS = $(ALL_CPPFLAGS) -Itests -Iapi -std=c11 $(WARNINGS)
$(BUILD)/lint/python/%: LINT_FLAGS += $(EXTENSION_FLAGS)
# The analyzer's default budget of 225,000 nodes a function would make the lint take a quarter of an hour.
ANALYZER_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=10000
LINT_TOOLS := $(BUILD)/lint-tools

.PHONY: lint lint-format lint-layers lint-tidy lint-warnings lint-python format
lint: lint-format lint-layers lint-warnings lint-tidy lint-python ## check format, layers, warnings, clang-tidy, ruff and mypy

format: ## format the C files
	@clang-format -i $(FILES)

lint-format: | $(BUILD)/has-lint-packages
	@clang-format --dry-run --Werror $(FILES)

lint-layers:
	@tools/check-layers.sh

lint-warnings: $(patsubst %.c,$(BUILD)/lint/%.warnings,$(filter %.c,$(FILES)))
lint-tidy: $(patsubst %.c,$(BUILD)/lint/%.tidy,$(filter %.c,$(FILES)))

# -O1 turns on gcc's warnings that need data flow.
$(BUILD)/lint/%.warnings: %.c | $(BUILD)/has-lint-packages $(BUILD)/generated
	@mkdir -p $(@D)
	@gcc $(LINT_FLAGS) -O1 -Werror -MMD -MP -MF $@.d -MT $@ -MT $(@:.warnings=.tidy) -S $< -o /dev/null
	@clang $(LINT_FLAGS) -Werror -fsyntax-only $<
	@touch $@

$(BUILD)/lint/%.tidy: %.c .clang-tidy | $(BUILD)/has-lint-packages $(BUILD)/generated
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LINT_FLAGS) $(ANALYZER_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

$(LINT_TOOLS)/bin/ruff: | $(BUILD)/has-lint-packages
	python3 -m venv $(LINT_TOOLS)
	$(LINT_TOOLS)/bin/pip install --quiet ruff mypy numpy

lint-python: $(LINT_TOOLS)/bin/ruff
	@$(LINT_TOOLS)/bin/ruff check --quiet $(PYTHON_FILES)
	@$(LINT_TOOLS)/bin/ruff format --quiet --check $(PYTHON_FILES)
	@$(LINT_TOOLS)/bin/mypy --no-error-summary $(PYTHON_SOURCES)
