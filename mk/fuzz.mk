# The fuzz targets, in the build of mk/sanitize.mk.
FUZZ_READERS := ir onnx paddle npy safetensors
# How long each target runs, as libFuzzer flags.
FUZZ_FLAGS ?= -max_total_time=600
# How many mutations of each seed `fuzz-brief` tries. Files of tensors are quick to read.
FUZZ_MUTATIONS ?= 12
brief-npy brief-safetensors: FUZZ_MUTATIONS := 100

.PHONY: fuzz fuzz-brief fuzz-seeds fuzz-build fuzzers $(FUZZ_READERS:%=fuzz-%) $(FUZZ_READERS:%=brief-%)
fuzz: $(FUZZ_READERS:%=fuzz-%) ## fuzz each file reader for ten minutes; `make fuzz-onnx` picks one

fuzz-brief: $(FUZZ_READERS:%=brief-%) ## try a few mutations of each seed, the same ones in every run

fuzz-build: | $(BUILD)/has-sanitize-packages
	$(MAKE) $(IN_SANITIZED_BUILD) fuzzers

fuzzers: $(FUZZ_READERS:%=$(BUILD)/%_fuzzer) $(FUZZ_READERS:%=$(BUILD)/%_brief)

FUZZ_HARNESS := $(patsubst %,$(BUILD)/tests/fuzz/%.o,harness runs error_bounds error_rules)
FUZZ_MUTATORS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/mutate*.c))
FUZZ_TARGET = $(BUILD)/tests/fuzz/%_fuzzer.o $(FUZZ_HARNESS) $(FUZZ_MUTATORS) $(BUILD)/libdimc-internal.a

ifneq ($(findstring fuzzer,$(CFLAGS)),)
# Tracing comparisons helps to get through a reader, and only slows the layers that compute.
$(foreach layer,base symshape ir runtime,$(BUILD)/$(layer)/%.o): FILE_CFLAGS += -fno-sanitize-coverage=trace-cmp
$(BUILD)/tests/fuzz/%.o: FILE_CFLAGS += -fno-sanitize=fuzzer-no-link
endif

$(BUILD)/%_fuzzer: $(FUZZ_TARGET)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/%_brief: $(BUILD)/tests/fuzz/brief.o $(FUZZ_TARGET)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

fuzz-seeds: $(BUILD)/dimc
	tests/fuzz/seed.sh $< $(SANITIZED_BUILD)/seeds

# What libFuzzer finds stays in corpus/. With this many features, its entropic schedule takes half of the time.
$(FUZZ_READERS:%=fuzz-%): fuzz-%: fuzz-build fuzz-seeds
	cd $(SANITIZED_BUILD) && mkdir -p corpus/$* && ./$*_fuzzer -timeout=60 -max_len=32768 -artifact_prefix=$*- \
	    -verbosity=0 -entropic=0 -print_final_stats=1 $(FUZZ_FLAGS) corpus/$* seeds/$*

# After a fault, its input is in a file such as ir_brief-fault.
$(FUZZ_READERS:%=brief-%): brief-%: fuzz-build fuzz-seeds
	$(SANITIZED_BUILD)/$*_brief $(FUZZ_MUTATIONS) $(SANITIZED_BUILD)/seeds/$*/*

$(BUILD)/tests/fuzz/faults_test $(BUILD)/tests/fuzz/comparison_test: $(FUZZ_HARNESS)
