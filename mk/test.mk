# Each tests/LAYER/NAME_test.c is a Check program, and `make test-NAME` runs it.
# The other files in mk/ add their tests as prerequisites of `test`.
UNIT_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/*_test.c))
UNIT_TESTS := $(patsubst %_test,%,$(notdir $(UNIT_PROGRAMS)))
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))

.PHONY: test $(UNIT_TESTS:%=test-%)
.PRECIOUS: $(BUILD)/%.o
test: $(UNIT_TESTS:%=test-%) ## run all tests

$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Itests

$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(UNIT_PROGRAMS): %: %.o $(BUILD)/libsupport.a $(BUILD)/libdimc-internal.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(LIBS) $$(pkg-config --libs check) -o $@

$(foreach program,$(UNIT_PROGRAMS),$(eval test-$(patsubst %_test,%,$(notdir $(program))): $(program)))
$(UNIT_TESTS:%=test-%):
	@CK_DEFAULT_TIMEOUT=300 $(filter %_test,$^)
