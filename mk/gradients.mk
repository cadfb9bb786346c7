# The training example, and the test that its loss falls.
$(BUILD)/examples/train: $(BUILD)/examples/train.o $(BUILD)/libdimc.a
	$(LINK_HOST)

.PHONY: test-train
test: test-train

# Guessing among four classes has the loss ln 4 = 1.39.
test-train: $(BUILD)/examples/train
	@$< >$(BUILD)/train.log
	@awk 'NR == 1 { first = $$NF } { last = $$NF } END { exit !(NR > 1 && last < first / 4 && last < 0.2) }' \
	    $(BUILD)/train.log || { echo "the loss did not fall:"; cat $(BUILD)/train.log; exit 1; }
