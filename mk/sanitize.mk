# The tests under the sanitizers. The fuzz targets share the build for AddressSanitizer and UBSan.
SANITIZE_CFLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all -fsanitize=fuzzer-no-link
SANITIZE_CC ?= clang
IN_SANITIZED_BUILD = BUILD=$(SANITIZED_BUILD) CC="$(SANITIZE_CC)" CFLAGS="$(SANITIZE_CFLAGS)"

.PHONY: test-sanitized test-tsan test-tsan-python
test-sanitized: export LSAN_OPTIONS := suppressions=$(abspath tests/support/foreign-leaks.txt):print_suppressions=0
test-sanitized: | $(BUILD)/has-sanitize-packages ## run the tests under ASan and UBSan
	$(MAKE) $(IN_SANITIZED_BUILD) test

IN_TSAN_BUILD = --no-print-directory BUILD=$(BUILD)-tsan CFLAGS="-O1 -g -fsanitize=thread"

test-tsan: ## run concurrent hosts under ThreadSanitizer
	@$(MAKE) $(IN_TSAN_BUILD) test-api_threads

# Python itself is not instrumented, so it needs the sanitizer preloaded. That sees the GIL, which is a mutex.
test-tsan-python: $(PYTHON_TOOLS) ## the same for Python's threads and the extension
	@$(MAKE) $(IN_TSAN_BUILD) $(BUILD)-tsan/$(EXTENSION)
	@rm -rf $(BUILD)-tsan/package && mkdir -p $(BUILD)-tsan/package && cp -R python/dimc $(BUILD)-tsan/package
	@cp $(BUILD)-tsan/$(EXTENSION) $(BUILD)-tsan/package/dimc
	@LD_PRELOAD=$$($(CC) -print-file-name=libtsan.so) OPENBLAS_NUM_THREADS=1 PYTHONPATH=$(BUILD)-tsan/package \
	    $(PYTHON_TOOLS) tests/python/under_tsan.py
