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

# The stand-ins for NVIDIA's libraries: see tests/support/simulated_cuda.h. They never have sanitizers, so that any
# program can load them. Kernels that were compiled for an earlier simulation are dropped.
SIMULATED := $(BUILD)/simulated
SIMULATED_LIBRARIES := $(addprefix $(SIMULATED)/,libcuda.so.1 libnvrtc.so.13 libcublas.so.13)

$(SIMULATED)/libcuda.so.1: tests/support/simulated/cuda.c
$(SIMULATED)/libnvrtc.so.13: $(addprefix tests/support/simulated/,nvrtc.c kernel.cpp compile.sh)
$(SIMULATED)/libcublas.so.13: tests/support/simulated/cublas.c base/dtype.c $(SIMULATED)/libcuda.so.1
$(SIMULATED)/libsimulated_cudart.so: tests/support/simulated/cudart.c $(SIMULATED)/libcuda.so.1
$(SIMULATED_LIBRARIES) $(SIMULATED)/libsimulated_cudart.so: tests/support/simulated/queue.h
	@mkdir -p $(@D) && rm -rf $(@D)/kernels
	$(CC) $(ALL_CPPFLAGS) -Itests -O1 $(WARNINGS) -shared -fPIC -Wl,-soname,$(@F) $(filter %.c %.so.1,$^) -lm -pthread -o $@

test-device test-driver test-driver_faults test-gemm test-device_memory test-api_device: $(SIMULATED_LIBRARIES)
