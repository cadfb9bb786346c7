# The page of `dimc shapes --format html`, as the bytes of a C array.
# page.html ends inside its script, which the other parts continue.
PAGE_PARTS := $(addprefix report/formats/page/,page.html expressions.js model.js folding.js layout.js drawing.js tables.js)
GENERATED_HEADERS += $(BUILD)/gen/report/formats/page.inc
$(BUILD)/gen/report/formats/page.inc: $(PAGE_PARTS)
	@mkdir -p $(@D)
	cat $^ | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g' > $@

.PHONY: test-page
test-page: $(BUILD)/dimc ## test the HTML report in headless Chromium, and the DOT report in Graphviz
	@tests/page/run.sh $<
