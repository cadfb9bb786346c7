# Tests of the command, and of all that the docs show it doing.
CONSOLE = mkdir -p build && PATH="$(abspath $(BUILD)):$$PATH" tests/console/run.sh

.PHONY: docs/ops.md test-cli test-docs test-op-reference
test: test-cli test-docs test-op-reference

test-cli: $(BUILD)/dimc
	@$(CONSOLE) $(wildcard tests/cli/*.md)

DOCS ?= $(wildcard README.md docs/*.md)
test-docs: $(BUILD)/dimc ## run the commands that the docs show; DOCS=docs/command.md picks a page
	@$(CONSOLE) $(DOCS)

docs/ops.md: $(BUILD)/dimc
	$< ops --format markdown > $(BUILD)/ops.md && mv $(BUILD)/ops.md $@

test-op-reference: $(BUILD)/dimc
	@$< ops --format markdown | diff docs/ops.md - || { echo "help: run 'make docs/ops.md'" >&2; exit 1; }
