# The training example, the test that its loss falls, and the benchmark of backward passes.
$(BUILD)/examples/train: $(BUILD)/examples/train.o $(BUILD)/libdimc.a
	$(LINK_HOST)

.PHONY: test-train bench-backward
test: test-train

# Guessing among four classes has the loss ln 4 = 1.39.
test-train: $(BUILD)/examples/train
	@$< >$(BUILD)/train.log
	@awk 'NR == 1 { first = $$NF } { last = $$NF } END { exit !(NR > 1 && last < first / 4 && last < 0.2) }' \
	    $(BUILD)/train.log || { echo "the loss did not fall:"; cat $(BUILD)/train.log; exit 1; }

bench-backward: $(BUILD)/dimc $(if $(PEERS_PYTHON),,$(BUILD)/peers-full/ready) ## time the norms' gradients beside PyTorch's
	@$(BENCH_PYTHON) bench/backward.py $(BUILD)/dimc
