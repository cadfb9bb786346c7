# The scanner and the parser of the `.ir` format.
TEXT_GEN := $(BUILD)/gen/frontend/text
GENERATED_SOURCES += $(TEXT_GEN)/parser.c $(TEXT_GEN)/scanner.c
GENERATED_HEADERS += $(TEXT_GEN)/parser.h

$(TEXT_GEN)/parser.c $(TEXT_GEN)/parser.h &: frontend/text/parser.y
	@mkdir -p $(TEXT_GEN)
	bison -Wall -Werror --header=$(TEXT_GEN)/parser.h -o $(TEXT_GEN)/parser.c $<

$(TEXT_GEN)/scanner.c: frontend/text/scanner.l
	@mkdir -p $(@D)
	flex -o $@ $<

# The generated code holds helpers and a counter that dimc has no use for.
$(TEXT_GEN)/scanner.o: FILE_CFLAGS = -Wno-unused-function -Wno-unused-parameter -Wno-missing-prototypes
$(TEXT_GEN)/parser.o: FILE_CFLAGS = -Wno-unused-but-set-variable -Wno-free-nonheap-object
