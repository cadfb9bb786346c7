# The device targets' source files, each as the bytes of a C string.
DEVICE_SOURCES := $(wildcard runtime/device/source/*.cl)
GENERATED_HEADERS += $(DEVICE_SOURCES:%.cl=$(BUILD)/gen/%.inc)

$(BUILD)/gen/%.inc: %.cl
	@mkdir -p $(@D)
	@{ od -An -v -tu1 $<; echo 0; } | sed 's/[0-9][0-9]*/&,/g' > $@

# Tests keep compiled kernels in the build folder, where the builds with sanitizers find them too. PoCL would
# compile each kernel a second time, for the size of its work-groups.
export DIMC_CACHE ?= $(abspath $(BUILD))/kernels
export POCL_CACHE_DIR ?= $(DIMC_CACHE)/pocl
export POCL_WORK_GROUP_SPECIALIZATION ?= 0
