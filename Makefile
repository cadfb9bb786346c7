# Builds the command and the library. The files in mk/ add the other targets; `make help` lists them.
VERSION := 0.1.0
BUILD ?= build
SANITIZED_BUILD ?= $(BUILD)/sanitized
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
ALL_CPPFLAGS = -I. -I$(BUILD)/gen -D_GNU_SOURCE -DDIMC_BUILD_VERSION='"$(VERSION)"' $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fPIC -fvisibility=hidden -fno-math-errno -pthread $(WARNINGS) $(CFLAGS) $(FILE_CFLAGS)
LIBS := -lisl -lgmp -lprotobuf-c -ljansson -lsleef -lz -lm -pthread

LIB_FOLDERS := base symshape ir decomp runtime passes frontend export report api
LIB_SOURCES := $(sort $(shell find $(wildcard $(LIB_FOLDERS)) -name '*.c'))
CLI_SOURCES := $(sort $(wildcard cli/*.c))
# The files in mk/ add to these: generated sources and headers under $(BUILD)/gen, and further objects.
GENERATED_SOURCES :=
GENERATED_HEADERS :=
EXTRA_OBJECTS :=

.PHONY: all clean help
.DELETE_ON_ERROR:
all: $(BUILD)/dimc $(BUILD)/libdimc.a ## build the command and the library

include $(sort $(wildcard mk/*.mk))

LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/%.o) $(GENERATED_SOURCES:.c=.o) $(EXTRA_OBJECTS)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)

$(GENERATED_SOURCES) $(GENERATED_HEADERS): | $(BUILD)/has-build-packages
$(SUPPORT_OBJECTS) $(UNIT_PROGRAMS:=.o): | $(BUILD)/has-test-packages
$(EXTRA_OBJECTS): | $(BUILD)/generated
$(BUILD)/generated: $(GENERATED_HEADERS) | $(BUILD)/has-build-packages
	@touch $@

$(BUILD)/%.o: %.c | $(BUILD)/generated
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c | $(BUILD)/generated
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

# With the internal names, for the command and the unit tests.
$(BUILD)/libdimc-internal.a: $(LIB_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/dimc: $(CLI_OBJECTS) $(BUILD)/libdimc-internal.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

clean: ## remove the build folder
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile mk/*.mk | expand -t 18

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
