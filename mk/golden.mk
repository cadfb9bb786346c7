# Golden tests (see tests/golden/run.sh), and the test of the HTML report in a browser.
GOLDEN := $(sort $(wildcard tests/golden/*.ir tests/golden/errors/*.ir))

.PHONY: test-golden bless test-page
test: test-golden

test-golden: $(BUILD)/dimc
	@tests/golden/run.sh $< $(GOLDEN)

bless: $(BUILD)/dimc ## rewrite what the golden tests expect; read the diff before you commit it
	@tests/golden/run.sh --bless $< $(GOLDEN)

test-page: $(BUILD)/dimc ## test the HTML report in headless Chromium, and the DOT report in Graphviz
	@tests/page/run.sh $<
