# The page of `dimc shapes --format html`, as the bytes of a C array.
GENERATED_HEADERS += $(BUILD)/gen/report/formats/page.inc
$(BUILD)/gen/report/formats/page.inc: report/formats/page.html
	@mkdir -p $(@D)
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@

.PHONY: test-page
test-page: $(BUILD)/dimc ## test the HTML report in headless Chromium, and the DOT report in Graphviz
	@tests/page/run.sh $<
