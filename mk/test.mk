# Each tests/unit/NAME_test.c is a Check program, and `make test-NAME` runs it.
# The other files in mk/ add their tests as prerequisites of `test`.
UNIT_TESTS := $(patsubst tests/unit/%_test.c,%,$(wildcard tests/unit/*_test.c))
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))

.PHONY: test $(UNIT_TESTS:%=test-%)
.PRECIOUS: $(BUILD)/%.o
test: $(UNIT_TESTS:%=test-%) ## run all tests

$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Itests

$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(BUILD)/libsupport.a $(BUILD)/libdimc-internal.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(LIBS) $$(pkg-config --libs check) -o $@

$(UNIT_TESTS:%=test-%): test-%: $(BUILD)/tests/unit/%_test
	@CK_DEFAULT_TIMEOUT=300 $<
