# The corpus that every later version must pass: see docs/compatibility.md.
.PHONY: test-compat
test: test-compat

test-compat: $(BUILD)/dimc $(BUILD)/tests/compat/v1/host $(BUILD)/tests/compat/covers
	@export BUILD=$(abspath $(BUILD)) && $(CONSOLE) tests/compat/v1/commands.md tests/compat/v2/commands.md

$(BUILD)/tests/compat/v1/host: %: %.o $(BUILD)/libdimc.so
	$(CC) $(CFLAGS) $< $(SHARED_LIBS) -o $@

$(BUILD)/tests/compat/covers: %: %.o
	$(CC) $(CFLAGS) $< -ljansson -o $@
