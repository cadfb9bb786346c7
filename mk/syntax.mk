# The scanner and the parser of the `.ir` format.
SYNTAX_GEN := $(BUILD)/gen/frontend/syntax
GENERATED_SOURCES += $(SYNTAX_GEN)/parser.c $(SYNTAX_GEN)/scanner.c
GENERATED_HEADERS += $(SYNTAX_GEN)/parser.h

$(SYNTAX_GEN)/parser.c $(SYNTAX_GEN)/parser.h &: frontend/syntax/parser.y
	@mkdir -p $(SYNTAX_GEN)
	bison -Wall -Werror --header=$(SYNTAX_GEN)/parser.h -o $(SYNTAX_GEN)/parser.c $<

$(SYNTAX_GEN)/scanner.c: frontend/syntax/scanner.l
	@mkdir -p $(@D)
	flex -o $@ $<

# The generated code holds helpers and a counter that dimc has no use for.
$(SYNTAX_GEN)/scanner.o: FILE_CFLAGS = -Wno-unused-function -Wno-unused-parameter -Wno-missing-prototypes
$(SYNTAX_GEN)/parser.o: FILE_CFLAGS = -Wno-unused-but-set-variable -Wno-free-nonheap-object
