# The benchmarks, in the Python environment of `make peers`. BENCH_FLAGS="--tables models --only Net" picks rows.
BENCH_MODELS ?= $(BUILD)/bench/models
BENCH_PYTHON = PYTHONPATH=$(abspath python) $(or $(PEERS_PYTHON),$(PEERS_FULL_ENV)/bin/python)

.PHONY: bench bench-growth bench-jit
bench: $(BUILD)/dimc $(BUILD)/bench/peak python $(if $(PEERS_PYTHON),,$(BUILD)/bench/ready) ## measure speed and memory against the peers
	@$(BENCH_PYTHON) bench/run.py --build $(BUILD) --models $(BENCH_MODELS) $(BENCH_FLAGS)

$(BUILD)/bench/peak: bench/peak.c
	@mkdir -p $(@D)
	$(CC) -O2 -march=native -ffp-contract=fast $< -o $@

bench-growth: $(BUILD)/dimc ## measure time and memory for each op, branch, loop and carried value
	@python3 bench/growth.py $<

bench-jit: $(BUILD)/bench/jit ## time building, guards and binding; DECODER=FILE.onnx adds a cached decoder
	@$< $(DECODER)
