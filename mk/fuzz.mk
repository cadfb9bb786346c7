# The libFuzzer targets, in the build of mk/sanitize.mk.
FUZZ_READERS := ir onnx paddle npy safetensors
# How long each target runs, as libFuzzer flags.
FUZZ_FLAGS ?= -max_total_time=600

.PHONY: fuzz fuzz-brief fuzz-build fuzzers $(FUZZ_READERS:%=fuzz-%)
fuzz: $(FUZZ_READERS:%=fuzz-%) ## fuzz each file reader for ten minutes; `make fuzz-onnx` picks one

fuzz-brief: ## the same for a thousand inputs, with a fixed seed
	$(MAKE) fuzz FUZZ_FLAGS="-seed=1 -runs=1000"

fuzz-build: | $(BUILD)/has-sanitize-packages
	$(MAKE) $(IN_SANITIZED_BUILD) fuzzers

fuzzers: $(FUZZ_READERS:%=$(BUILD)/%_fuzzer)

FUZZ_HARNESS := $(patsubst %,$(BUILD)/tests/fuzz/%.o,harness runs error_bounds)
FUZZ_MUTATORS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/mutate*.c))

ifneq ($(findstring fuzzer,$(CFLAGS)),)
# Tracing comparisons helps to get through a reader, and only slows the layers that compute.
$(foreach layer,base symshape ir runtime,$(BUILD)/$(layer)/%.o): FILE_CFLAGS += -fno-sanitize-coverage=trace-cmp
$(BUILD)/tests/fuzz/%.o: FILE_CFLAGS += -fno-sanitize=fuzzer-no-link
endif

$(BUILD)/%_fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(FUZZ_HARNESS) $(FUZZ_MUTATORS) $(BUILD)/libdimc-internal.a
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBS) -o $@

$(SANITIZED_BUILD)/corpus/seeded: tests/fuzz/seed.sh | $(BUILD)/dimc
	tests/fuzz/seed.sh $(BUILD)/dimc $(@D)
	@touch $@

# With this many features, libFuzzer's entropic schedule takes half of the time.
$(FUZZ_READERS:%=fuzz-%): fuzz-%: fuzz-build $(SANITIZED_BUILD)/corpus/seeded
	cd $(SANITIZED_BUILD) && ./$*_fuzzer -timeout=60 -max_len=32768 -artifact_prefix=$*- -verbosity=0 \
	    -entropic=0 -print_final_stats=1 $(FUZZ_FLAGS) corpus/$*

$(BUILD)/tests/fuzz/faults_test $(BUILD)/tests/fuzz/comparison_test: $(FUZZ_HARNESS)
