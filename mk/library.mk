# The libraries that hosts link. Neither shows a name that does not start with dimc_.
SONAME := libdimc.so.0
SHARED_LIBRARY := libdimc.so.$(VERSION)
NM ?= nm
OBJCOPY ?= objcopy

all: $(BUILD)/libdimc.so

# Internal names get a prefix. Unlike one merged object, that lets a host link just the parts that it calls.
$(BUILD)/libdimc.a: $(BUILD)/libdimc-internal.a
	@$(NM) -P -g --defined-only $< | awk 'NF > 2 && $$1 !~ /^(dimc_|_)/ { print $$1, "dimc__" $$1 }' | \
		sort -u > $(BUILD)/internal-names.txt
	$(OBJCOPY) --redefine-syms=$(BUILD)/internal-names.txt $< $@

$(BUILD)/$(SHARED_LIBRARY): $(BUILD)/libdimc-internal.a packaging/libdimc.map
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,--version-script=packaging/libdimc.map \
		-Wl,--whole-archive $< -Wl,--no-whole-archive $(LIBS) -o $@

$(BUILD)/libdimc.so: $(BUILD)/$(SHARED_LIBRARY)
	@ln -sf $(SHARED_LIBRARY) $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@
