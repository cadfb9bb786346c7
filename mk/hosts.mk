# Programs that use libdimc as a host does, through <dimc.h>: the examples, and the tests of embedding.
LINK_HOST = $(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/examples/%.o: ALL_CPPFLAGS += -Isrc/api
$(BUILD)/bench/%.o: ALL_CPPFLAGS += -Isrc/api
$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Isrc/api

$(BUILD)/examples/embed: $(BUILD)/examples/embed.o $(BUILD)/libdimc.a
	$(LINK_HOST)

$(BUILD)/examples/jit/jit: $(patsubst %.c,$(BUILD)/%.o,$(wildcard examples/jit/*.c)) $(BUILD)/libdimc.a
	$(LINK_HOST) -ldl

.PHONY: test-hosts
test: test-hosts

test-hosts: $(BUILD)/examples/embed $(BUILD)/examples/jit/jit
	@export BUILD=$(BUILD) && $(CONSOLE) tests/api/examples.md
