# Tests of the command, as Markdown files of commands and what they print.
CONSOLE = mkdir -p build && PATH="$(abspath $(BUILD)):$$PATH" tests/console/run.sh

.PHONY: test-cli
test: test-cli

test-cli: $(BUILD)/dimc
	@$(CONSOLE) $(wildcard tests/cli/*.md)
