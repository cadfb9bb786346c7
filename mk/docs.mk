# Tests of all that the docs show: their commands, their targets, their C code and the op reference.
DOCS ?= $(wildcard README.md docs/*.md)
# The fenced blocks of one language in a page.
BLOCKS_OF = awk '/^```/ { inside = $$0 == "```$(1)"; next } inside' $(2)

.PHONY: docs/ops.md test-docs test-op-reference
test: test-docs test-op-reference

test-docs: $(BUILD)/dimc ## run the commands that the docs show; DOCS=docs/command.md picks a page
	@$(CONSOLE) $(DOCS)
	@tests/console/references.sh $(DOCS)
	@MAKEFLAGS= make --dry-run bench bench-growth bench-jit peers >/dev/null

docs/ops.md: $(BUILD)/dimc
	$< ops --format markdown > $(BUILD)/ops.md && mv $(BUILD)/ops.md $@

test-op-reference: $(BUILD)/dimc
	@$< ops --format markdown | diff docs/ops.md - || { echo "help: run 'make docs/ops.md'" >&2; exit 1; }

$(BUILD)/gen/new_op.c: docs/architecture.md
	@mkdir -p $(@D)
	@$(call BLOCKS_OF,c,$<) > $@

$(BUILD)/tests/decomp/new_op_test: $(BUILD)/gen/new_op.o
