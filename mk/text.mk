# The scanner and the parser of the `.ir` format, and zlib for `.npz` files.
LIBS += -lz
TEXT_GEN := $(BUILD)/gen/frontend/text
GENERATED_SOURCES += $(TEXT_GEN)/parser.c $(TEXT_GEN)/scanner.c
GENERATED_HEADERS += $(TEXT_GEN)/parser.h

$(TEXT_GEN)/parser.c $(TEXT_GEN)/parser.h &: src/frontend/text/parser.y
	@mkdir -p $(TEXT_GEN)
	bison -Wall -Werror --header=$(TEXT_GEN)/parser.h -o $(TEXT_GEN)/parser.c $<

$(TEXT_GEN)/scanner.c: src/frontend/text/scanner.l
	@mkdir -p $(@D)
	flex -o $@ $<

# The generated code holds helpers and a counter that dimc has no use for.
$(TEXT_GEN)/scanner.o: FILE_CFLAGS = -Wno-unused-function -Wno-unused-parameter -Wno-missing-prototypes
$(TEXT_GEN)/parser.o: FILE_CFLAGS = -Wno-unused-but-set-variable -Wno-free-nonheap-object

# The page of `dimc shapes --format html`, as the bytes of a C array.
GENERATED_HEADERS += $(BUILD)/gen/frontend/report/page.inc
$(BUILD)/gen/frontend/report/page.inc: src/frontend/report/page.html
	@mkdir -p $(@D)
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@
