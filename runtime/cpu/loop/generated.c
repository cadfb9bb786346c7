#include "runtime/cpu/loop/generated.h"

static Cursor cursor_of(const Operand *operand, const Subtile *subtile)
{
    const int64_t size = sizeof(float);
    if (operand->spilled)
        return (Cursor){(char *)operand->data, .row_stride = subtile->columns * size};
    float *first =
        operand->data + subtile->row * operand->row_stride + (operand->per_row ? 0 : subtile->column);
    return (Cursor){(char *)first, operand->row_stride * size, operand->per_row, operand->streams};
}

void run_generated(const GeneratedCode *code, const Operand *operands, const Subtile *subtile)
{
    enum { MOST_LANES = 16 };
    static const int32_t masks[2 * MOST_LANES] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                                  -1, -1, -1, -1, -1, -1, -1, -1};
    Cursor cursors[MOST_PREFETCHES + MOST_CURSORS];
    for (int i = 0; i < MOST_PREFETCHES; i++)
        cursors[i] = i < subtile->prefetch_count ? cursor_of(&subtile->prefetched[i], subtile) : (Cursor){0};
    for (int i = 0; i < code->cursor_count; i++)
        cursors[MOST_PREFETCHES + i] = cursor_of(&operands[code->operands[i]], subtile);
    if (subtile->rows > 0)
        code->function(cursors, subtile->rows, subtile->columns * (int64_t)sizeof(float),
                       masks + MOST_LANES - (subtile->columns & (code->lanes - 1)), code->constants);
}
