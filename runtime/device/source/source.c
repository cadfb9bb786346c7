#include "runtime/device/source/source.h"

#include "runtime/device/source/scalar.h"

/* mk/device.mk turns each file into the bytes of an array. */
static const char cuda_text[] = {
#include "runtime/device/source/cuda.inc"
};
static const char opencl_text[] = {
#include "runtime/device/source/opencl.inc"
};
static const char prelude_text[] = {
#include "runtime/device/source/prelude.inc"
};
static const char fill_text[] = {
#include "runtime/device/source/fill.inc"
};
static const char pad_text[] = {
#include "runtime/device/source/pad.inc"
};
static const char index_text[] = {
#include "runtime/device/source/index.inc"
};
static const char sort_text[] = {
#include "runtime/device/source/sort.inc"
};
static const char lines_text[] = {
#include "runtime/device/source/lines.inc"
};
static const char geometry_text[] = {
#include "runtime/device/source/geometry.inc"
};
static const char product_text[] = {
#include "runtime/device/source/product.inc"
};
static const char window_text[] = {
#include "runtime/device/source/window.inc"
};

int group_thread_bits(const Device *device)
{
    int bits = device->is_cpu ? 4 : 8;
    while (bits > 0 && 1 << bits > device->most_group_threads)
        bits -= 2;
    return bits;
}

const char *source_prelude(Arena *arena, const Device *device)
{
    int bits = group_thread_bits(device);
    return arena_format(
        arena, "#define THREAD_BITS %d\n#define THREADS %d\n#define HAS_F64 %d\n#define IS_CPU %d\n%s%s",
        bits, 1 << bits, device->has_f64, device->is_cpu,
        device->driver->dialect == DIALECT_CUDA ? cuda_text : opencl_text, prelude_text);
}

/* LIST(size) declares the parameters size0, size1, ..., and ITEMS(size) initialises an array with them. */
static void define_lists(Text *text, int rank)
{
    text_format(text, "#define RANK %d\n#define LIST(name)", rank);
    for (int i = 0; i < rank; i++)
        text_format(text, "%s i64 name##%d", i ? "," : "", i);
    text_add(text, "\n#define ITEMS(name) {");
    for (int i = 0; i < rank; i++)
        text_format(text, "%sname##%d", i ? ", " : "", i);
    text_add(text, "}\n");
}

static const char *key_of(DType dtype)
{
    if (dtype_is_float(dtype))
        return dtype == F64 ? "KEY_OF_DOUBLE" : "KEY_OF_FLOAT";
    return dtype_is_signed(dtype) ? "KEY_OF_SIGNED" : "(u64)";
}

static void define_element(Text *text, DType dtype, Primitive combine)
{
    Arena *arena = text->arena;
    text_format(text, "typedef %s Bits;\ntypedef %s Value;\ntypedef %s Total;\n", bits_type(dtype),
                value_type(dtype), total_type(dtype, combine));
    text_format(text, "#define READ(bits) %s\n", value_of_bits(arena, dtype, "(bits)"));
    text_format(text, "#define BITS(total) (Bits)%s\n", bits_of_value(arena, dtype, "(total)"));
    text_format(text, "#define LANE LANE_%zu\n#define SET_LANE SET_LANE_%zu\n", dtype_size(dtype),
                dtype_size(dtype));
    text_format(text, "#define KEY %s\n", key_of(dtype));
    text_format(text, "#define MULTIPLY_ADD(a, b, c) %s\n",
                dtype_is_float(dtype) ? "fma(a, b, c)" : "((a) * (b) + (c))");
    if (dtype_widened(dtype) != dtype)
        text_format(text, "#define NARROW_FLOAT \"%s\"\n", dtype_name(dtype));
    if (combine != PRIM_NONE)
        text_format(text, "#define COMBINE %s\n#define IDENTITY %s\n", combiner_of(combine),
                    identity_of(arena, combine, dtype));
}

const char *template_source(Arena *arena, Template template, TemplateSettings settings)
{
    static const char *const texts[] = {
        [TEMPLATE_FILL] = fill_text,    [TEMPLATE_PAD] = pad_text,     [TEMPLATE_INDEX] = index_text,
        [TEMPLATE_SORT] = sort_text,    [TEMPLATE_LINES] = lines_text, [TEMPLATE_PRODUCT] = product_text,
        [TEMPLATE_WINDOW] = window_text};
    Text text = {.arena = arena};
    define_lists(&text, MAX(settings.rank, 1));
    define_element(&text, settings.dtype, settings.combine);
    text_add(&text, settings.more ? settings.more : "");
    if (template == TEMPLATE_PRODUCT || template == TEMPLATE_WINDOW)
        text_add(&text, geometry_text);
    text_add(&text, texts[template]);
    return text_string(&text);
}
