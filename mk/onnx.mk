# The C structures of the ONNX schema.
ONNX_SCHEMA := $(BUILD)/gen/onnx.pb-c
GENERATED_SOURCES += $(ONNX_SCHEMA).c
GENERATED_HEADERS += $(ONNX_SCHEMA).h

$(ONNX_SCHEMA).c $(ONNX_SCHEMA).h &: frontend/onnx/schema/onnx.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

# Its asserts would be the only way for the library to abort.
$(ONNX_SCHEMA).o: FILE_CFLAGS = -DNDEBUG
