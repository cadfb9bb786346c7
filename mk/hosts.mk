# Programs that use libdimc as a host does, through <dimc.h>: the examples, and the tests of embedding.
LINK_HOST = $(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@
SHARED_LIBS = -L$(BUILD) -ldimc -Wl,-rpath,$(abspath $(BUILD))
STRICT := -Wall -Wextra -Wpedantic -Werror
SANITIZED := $(findstring -fsanitize,$(CFLAGS))

$(BUILD)/examples/%.o: ALL_CPPFLAGS += -Iapi
$(BUILD)/bench/%.o: ALL_CPPFLAGS += -Iapi
$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Iapi

$(BUILD)/examples/embed $(BUILD)/bench/jit: %: %.o $(BUILD)/libdimc.a
	$(LINK_HOST)

$(BUILD)/examples/jit/jit: $(patsubst %.c,$(BUILD)/%.o,$(wildcard examples/jit/*.c)) $(BUILD)/libdimc.a
	$(LINK_HOST) -ldl

$(BUILD)/tests/api/passes_only: %: %.o $(BUILD)/libdimc.a
	$(CC) $(CFLAGS) $(if $(SANITIZED),,-static) $^ -lisl -lgmp -lm -o $@

$(BUILD)/tests/api/from_cpp.o: tests/api/from_cpp.cpp api/dimc.h
	@mkdir -p $(@D)
	$(CXX) -std=c++11 $(STRICT) -Iapi -c $< -o $@

$(BUILD)/tests/api/from_cpp: %: %.o $(BUILD)/libdimc.a
	$(LINK_HOST) -lstdc++

# The C blocks of the guide are one program, and its text blocks are what that prints.
$(BUILD)/tests/api/guide: docs/embedding.md $(BUILD)/libdimc.so
	@mkdir -p $(@D)
	@$(call BLOCKS_OF,c,$<) > $@.c
	$(CC) -std=c11 $(STRICT) $(CFLAGS) -Iapi $@.c $(SHARED_LIBS) -o $@

$(BUILD)/locales/%:
	@mkdir -p $(@D)
	localedef -i $(basename $*) -f $(patsubst .%,%,$(suffix $*)) $@

test-api_locale: export LOCPATH := $(abspath $(BUILD))/locales
test-api_locale: $(BUILD)/locales/de_DE.ISO-8859-1 $(BUILD)/locales/tr_TR.ISO-8859-9 $(BUILD)/locales/ps_AF.UTF-8

.PHONY: test-hosts test-symbols
# A sanitizer adds symbols and data of its own.
test: test-hosts $(if $(SANITIZED),,test-symbols)

test-hosts: $(addprefix $(BUILD)/,examples/embed examples/jit/jit tests/api/passes_only tests/api/from_cpp tests/api/guide)
	@export BUILD=$(abspath $(BUILD)) && $(CONSOLE) tests/api/hosts.md
	@$(BUILD)/tests/api/guide > $(BUILD)/tests/api/guide.out
	@$(call BLOCKS_OF,text,docs/embedding.md) | diff - $(BUILD)/tests/api/guide.out

test-symbols: $(BUILD)/libdimc.a $(BUILD)/libdimc.so
	@tests/api/symbols.sh $(BUILD)
