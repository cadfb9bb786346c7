# Golden tests (see tests/golden/run.sh), and the test of the HTML report in a browser.
GOLDEN := $(sort $(wildcard tests/golden/*.ir tests/golden/errors/*.ir))

.PHONY: test-golden bless test-page
test: test-golden

test-golden: $(BUILD)/dimc
	@tests/golden/run.sh $< $(GOLDEN)

bless: $(BUILD)/dimc docs/ops.md ## rewrite the golden tests' results and the lists of ops; read the diff
	@tools/list-paddle-ops.sh
	@tests/golden/run.sh --bless $< $(GOLDEN)

test-page: $(BUILD)/dimc ## test the HTML report in headless Chromium, and the DOT report in Graphviz
	@tests/page/run.sh $<
