# The tests and the fuzz targets under AddressSanitizer and UndefinedBehaviorSanitizer, in builds of their own.
SANITIZE_CFLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_CC ?= clang
FUZZ_READERS := ir onnx paddle npy safetensors
FUZZ_BUILD := $(BUILD)/fuzz
# How long each target runs, as libFuzzer flags.
FUZZ_FLAGS ?= -max_total_time=600

.PHONY: test-sanitized fuzz fuzz-brief fuzz-build fuzzers $(FUZZ_READERS:%=fuzz-%)
test-sanitized: ## run the tests under ASan and UBSan
	$(MAKE) BUILD=$(BUILD)/sanitized CC="$(SANITIZE_CC)" CFLAGS="$(SANITIZE_CFLAGS)" test

fuzz: $(FUZZ_READERS:%=fuzz-%) ## fuzz each file reader for ten minutes; `make fuzz-onnx` picks one

fuzz-brief: ## the same for a few thousand inputs, with a fixed seed
	$(MAKE) fuzz FUZZ_FLAGS="-seed=1 -runs=2000"

fuzz-build:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC="$(SANITIZE_CC)" CFLAGS="$(SANITIZE_CFLAGS) -fsanitize=fuzzer-no-link" fuzzers

fuzzers: $(FUZZ_READERS:%=$(BUILD)/%_fuzzer)

$(BUILD)/%_fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(BUILD)/tests/fuzz/harness.o $(BUILD)/libdimc-internal.a
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBS) -o $@

$(FUZZ_BUILD)/corpus/seeded: tests/fuzz/seed.sh | $(BUILD)/dimc
	tests/fuzz/seed.sh $(BUILD)/dimc $(@D)
	@touch $@

$(FUZZ_READERS:%=fuzz-%): fuzz-%: fuzz-build $(FUZZ_BUILD)/corpus/seeded
	cd $(FUZZ_BUILD) && ./$*_fuzzer -timeout=60 -max_len=32768 -artifact_prefix=$*- -verbosity=0 \
	    -print_final_stats=1 $(FUZZ_FLAGS) corpus/$*

$(BUILD)/tests/unit/faults_test: $(BUILD)/tests/fuzz/harness.o
