# The benchmarks, in the Python environment of `make peers`. BENCH_FLAGS="--tables models --only Net" picks rows.
BENCH_MODELS ?= $(BUILD)/bench/models
BENCH_PYTHON = $(or $(PEERS_PYTHON),$(BUILD)/peers-full/bin/python)

.PHONY: bench
bench: $(BUILD)/dimc $(BUILD)/bench/peak $(if $(PEERS_PYTHON),,$(BUILD)/bench/ready) ## measure speed and memory against the peers
	@$(BENCH_PYTHON) bench/networks.py $(BENCH_MODELS)
	@$(BENCH_PYTHON) bench/run.py --build $(BUILD) --models $(BENCH_MODELS) $(BENCH_FLAGS)

$(BUILD)/bench/ready: bench/requirements.txt $(BUILD)/peers-full/ready
	$(BENCH_PYTHON) -m pip install --quiet -r $<
	@mkdir -p $(@D) && touch $@

$(BUILD)/bench/peak: bench/peak.c
	@mkdir -p $(@D)
	$(CC) -O2 -march=native -ffp-contract=fast $< -o $@

.PHONY: bench-growth
bench-growth: $(BUILD)/dimc ## measure time and memory for each op, up to a million ops
	@python3 bench/growth.py $<
