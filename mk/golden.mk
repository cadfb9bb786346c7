# Golden tests: see tests/golden/run.sh.
GOLDEN := $(sort $(wildcard tests/golden/*.ir tests/golden/errors/*.ir))

.PHONY: test-golden bless
test: test-golden

test-golden: $(BUILD)/dimc
	@tests/golden/run.sh $< $(GOLDEN)

bless: $(BUILD)/dimc docs/ops.md ## rewrite the golden tests' results and the lists of ops; read the diff
	@tools/list-paddle-ops.sh
	@tests/golden/run.sh --bless $< $(GOLDEN)
