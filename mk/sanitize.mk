# The tests under the sanitizers. The fuzz targets share the build for AddressSanitizer and UBSan.
SANITIZE_CFLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all -fsanitize=fuzzer-no-link
SANITIZE_CC ?= clang
IN_SANITIZED_BUILD = BUILD=$(SANITIZED_BUILD) CC="$(SANITIZE_CC)" CFLAGS="$(SANITIZE_CFLAGS)"

.PHONY: test-sanitized test-tsan
test-sanitized: export LSAN_OPTIONS := suppressions=$(abspath tests/support/foreign-leaks.txt):print_suppressions=0
test-sanitized: | $(BUILD)/has-sanitize-packages ## run the tests under ASan and UBSan
	$(MAKE) $(IN_SANITIZED_BUILD) test

test-tsan: ## run concurrent hosts under ThreadSanitizer
	@$(MAKE) --no-print-directory BUILD=$(BUILD)-tsan CFLAGS="-O1 -g -fsanitize=thread" test-api_threads
