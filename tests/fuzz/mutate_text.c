#include "fuzz/mutate.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct Span {
    size_t begin, end;
} Span;

typedef enum Kind { NUMBER, VALUE, WORD, KINDS } Kind;

/* Each row holds words that can stand for each other. */
static const char *const families[][16] = {
    {"f32", "f16", "bf16", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "bool", "i4", "u4"},
    {"i4", "u4", "i8", "u8"},
    {"t_f32", "t_f16", "t_bf16", "t_f64", "t_i8", "t_i32", "t_i64", "t_ui8", "t_bool"},
    {"true", "false"},
    {"add", "sub", "mul", "div", "pow", "matmul", "concat", "maximum", "equal"},
    {"sum", "mean", "softmax", "squeeze", "flatten", "shape", "nonzero", "exp", "abs", "relu", "identity"},
    {"cumsum", "cumprod", "argsort", "argmax", "softmax"},
};
static const char *const other_numbers[] = {"N",    "N",     "M",     "N + 1",     "N // 2",
                                            "2*N",  "N - 2", "N*M",   "min(N, 3)", "0.5",
                                            "-0.0", "1e30",  "1e-40", "inf",       "nan"};

static int is_word_byte(uint8_t byte)
{
    return isalnum(byte) || byte == '_' || byte == '.' || byte == '%' || byte == '-';
}

static Kind kind_at(const Bytes *bytes, size_t at)
{
    uint8_t first = bytes->data[at];
    return first == '%' ? VALUE : isdigit(first) || first == '-' || strchr("NM", first) ? NUMBER : WORD;
}

/* One of the tokens of that kind, each as likely as the others; an empty span if there is none. */
static Span random_token(Bytes *bytes, Kind kind)
{
    Span chosen = {0, 0};
    for (size_t at = 0, seen = 0; at < bytes->size && bytes->data[at]; at++) {
        size_t begin = at;
        while (at < bytes->size && is_word_byte(bytes->data[at]))
            at++;
        if (at > begin && kind_at(bytes, begin) == kind && random_below(bytes, ++seen) == 0)
            chosen = (Span){begin, at};
    }
    return chosen;
}

static void replace(Bytes *bytes, Span span, const char *text)
{
    splice(bytes, span.begin, span.end, text, strlen(text));
}

static void change_number(Bytes *bytes)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, random_integer(bytes));
    const char *other = other_numbers[random_below(bytes, sizeof other_numbers / sizeof *other_numbers)];
    replace(bytes, random_token(bytes, NUMBER), random_below(bytes, 4) ? digits : other);
}

static void copy_token(Bytes *bytes)
{
    Kind kind = (Kind)random_below(bytes, KINDS);
    Span from = random_token(bytes, kind), to = random_token(bytes, kind);
    splice(bytes, to.begin, to.end, bytes->data + from.begin, from.end - from.begin);
}

/* Changes a word throughout, since types must agree. */
static void change_family_member(Bytes *bytes)
{
    const char *const *family = families[random_below(bytes, sizeof families / sizeof *families)];
    size_t count = 0;
    while (family[count])
        count++;
    const char *from = family[random_below(bytes, 1 + random_below(bytes, count))];
    const char *to = family[random_below(bytes, count)];
    for (size_t at = 0; at + strlen(from) <= bytes->size; at++)
        if (memcmp(bytes->data + at, from, strlen(from)) == 0 && random_below(bytes, 16))
            replace(bytes, (Span){at, at + strlen(from)}, to);
}

static void change_list(Bytes *bytes)
{
    Span item = random_token(bytes, random_below(bytes, 4) ? NUMBER : VALUE);
    if (random_below(bytes, 2)) {
        replace(bytes, (Span){item.begin, item.begin}, ",");
        size_t shift = item.end < bytes->size && bytes->data[item.begin] == ',';
        splice(bytes, item.begin, item.begin, bytes->data + item.begin + shift, item.end - item.begin);
        return;
    }
    if (item.end < bytes->size && bytes->data[item.end] == ',')
        item.end++;
    else
        while (item.begin && strchr(", ", bytes->data[item.begin - 1]))
            item.begin--;
    replace(bytes, item, "");
}

size_t mutate_text(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    static void (*const changes[])(Bytes *) = {change_number, change_number,        change_number,
                                               copy_token,    change_family_member, change_list};
    Bytes bytes = {data, size, most, seed};
    if (random_below(&bytes, 4) == 0)
        return LLVMFuzzerMutate(data, size, most);
    changes[random_below(&bytes, sizeof changes / sizeof *changes)](&bytes);
    return bytes.size;
}
