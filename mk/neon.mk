# Builds the runtime's tests for arm64 and runs them under qemu-user, on the NEON and the portable loops.
NEON_BUILD := $(BUILD)/arm64
NEON_ROOT := $(abspath $(NEON_BUILD)/root)
NEON_LIBRARIES := $(NEON_ROOT)/usr/lib/aarch64-linux-gnu
NEON_TESTS ?= contract narrow reference engine differential

.PHONY: test-neon
test-neon: $(NEON_ROOT)/ready ## run the runtime's tests on an arm64 build, under qemu-user
	@PKG_CONFIG_LIBDIR=$(NEON_LIBRARIES)/pkgconfig $(MAKE) --no-print-directory BUILD=$(NEON_BUILD) \
	    CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar CFLAGS='-O2 -Werror' \
	    CPPFLAGS='-isystem $(NEON_ROOT)/usr/include -isystem $(NEON_ROOT)/usr/include/aarch64-linux-gnu' \
	    LDFLAGS='-L$(NEON_LIBRARIES) -Wl,-rpath,$(NEON_LIBRARIES)' \
	    $(NEON_TESTS:%=$(NEON_BUILD)/tests/runtime/%_test)
	@for test in $(NEON_TESTS); do \
	    CK_FORK=no qemu-aarch64 -L /usr/aarch64-linux-gnu $(NEON_BUILD)/tests/runtime/$${test}_test || exit 1; done

$(NEON_ROOT)/ready: tools/arm64-libraries.sh
	@$< $(@D)
	@touch $@
