# A file named *_simd.c is built as portable code like any other, and once more for each instruction set of
# the target. See runtime/cpu/machine/isa.h.
# Before `make setup` there may be no compiler to ask.
TARGET_MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
ISAS_x86_64 := avx2 avx512
ISAS_aarch64 := neon
# Aligned, so that the speed of a short loop does not depend on where the linker happens to put it.
ISA_FLAGS_avx2 := -DFOR_AVX2 -mavx2 -mfma -mf16c -mtune=haswell -falign-functions=64 -falign-loops=32
ISA_FLAGS_avx512 := -DFOR_AVX512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c
ISA_FLAGS_neon := -DFOR_NEON
SIMD_SOURCES := $(filter %_simd.c,$(LIB_SOURCES))

define isa_rules
EXTRA_OBJECTS += $$(SIMD_SOURCES:%.c=$$(BUILD)/%.$(1).o)
$$(BUILD)/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(CC) $$(ALL_CPPFLAGS) $$(ALL_CFLAGS) $$(ISA_FLAGS_$(1)) -MMD -MP -c $$< -o $$@
endef
$(foreach isa,$(ISAS_$(TARGET_MACHINE)),$(eval $(call isa_rules,$(isa))))
