# The libraries that hosts link.
$(BUILD)/libdimc.a: $(BUILD)/libdimc-internal.a
	cp $< $@
