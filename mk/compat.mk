# The corpus that every later version must pass: see docs/compatibility.md.
.PHONY: test-compat
test: test-compat

COMPAT_HOSTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/compat/v*/host.c))

test-compat: $(BUILD)/dimc $(COMPAT_HOSTS) $(BUILD)/tests/compat/covers
	@export BUILD=$(abspath $(BUILD)) && $(CONSOLE) $(wildcard tests/compat/v*/commands.md)

$(COMPAT_HOSTS): %: %.o $(BUILD)/libdimc.so
	$(CC) $(CFLAGS) $< $(SHARED_LIBS) -o $@

$(BUILD)/tests/compat/covers: %: %.o
	$(CC) $(CFLAGS) $< -ljansson -o $@
