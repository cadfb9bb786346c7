/* Making, filling and summing up dense tensors of any element type, a block of doubles at a time. */
#include "cli/cli.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { BLOCK = 1024, SHOWN_ELEMENTS = 8 };

int64_t count_elements(const DLTensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->ndim; axis++)
        count *= tensor->shape[axis];
    return count;
}

dimc_dtype dtype_of(const DLTensor *tensor)
{
    dimc_dtype dtype = DIMC_F32;
    dimc_dtype_from_dlpack(tensor->dtype, &dtype);
    return dtype;
}

DLTensor new_tensor_like(const DLTensor *tensor, dimc_dtype dtype)
{
    DLTensor like = {.device = {kDLCPU, 0}, .ndim = tensor->ndim, .dtype = dimc_dtype_to_dlpack(dtype)};
    like.shape = allocate((size_t)like.ndim, sizeof(int64_t));
    memcpy(like.shape, tensor->shape, (size_t)like.ndim * sizeof(int64_t));
    like.data = allocate((size_t)count_elements(&like), like.dtype.bits / 8U);
    return like;
}

/* `*count` elements from `first` on. */
static DLTensor vector(void *data, dimc_dtype dtype, int64_t first, int64_t *count)
{
    DLDataType type = dimc_dtype_to_dlpack(dtype);
    return (DLTensor){data, {kDLCPU, 0}, 1, type, count, NULL, (uint64_t)first * (type.bits / 8U)};
}

/* SplitMix64 */
static uint64_t random_bits(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* Two from a standard normal, by Marsaglia's polar method. */
static void random_normals(uint64_t *state, double pair[2])
{
    double square;
    do {
        for (int i = 0; i < 2; i++)
            pair[i] = (double)(random_bits(state) >> 11) * 0x1p-52 - 1;
        square = pair[0] * pair[0] + pair[1] * pair[1];
    } while (square >= 1 || square == 0);
    double scale = sqrt(-2 * log(square) / square);
    pair[0] *= scale;
    pair[1] *= scale;
}

void fill_randomly(dimc_context *context, const DLTensor *tensor, uint64_t seed)
{
    double block[BLOCK];
    dimc_dtype dtype = dtype_of(tensor);
    uint64_t state = random_bits(&seed);
    for (int64_t first = 0, total = count_elements(tensor); first < total; first += BLOCK) {
        int64_t count = total - first < BLOCK ? total - first : BLOCK;
        for (int64_t i = 0; i < count; i += dtype <= DIMC_F64 ? 2 : 1) {
            if (dtype <= DIMC_F64)
                random_normals(&state, &block[i]);
            else
                block[i] = (double)(random_bits(&state) >> 63);
        }
        DLTensor from = vector(block, DIMC_F64, 0, &count), to = vector(tensor->data, dtype, first, &count);
        dimc_tensor_convert(context, &from, &to);
    }
}

static void read_block(dimc_context *context, const DLTensor *tensor, int64_t first, int64_t count,
                       void *block, dimc_dtype as)
{
    DLTensor from = vector(tensor->data, dtype_of(tensor), first, &count), to = vector(block, as, 0, &count);
    dimc_tensor_convert(context, &from, &to);
}

static void print_element(dimc_context *context, const DLTensor *tensor, int64_t index)
{
    union {
        double real;
        int64_t integer;
        uint64_t natural;
    } element = {0};
    dimc_dtype dtype = dtype_of(tensor);
    read_block(context, tensor, index, 1, &element,
               dtype <= DIMC_F64   ? DIMC_F64
               : dtype == DIMC_U64 ? dtype
                                   : DIMC_I64);
    if (dtype <= DIMC_F64)
        printf("%.6g", isnan(element.real) ? NAN : element.real);
    else if (dtype == DIMC_BOOL)
        fputs(element.integer ? "true" : "false", stdout);
    else if (dtype == DIMC_U64)
        printf("%" PRIu64, element.natural);
    else
        printf("%" PRId64, element.integer);
}

static void print_statistics(dimc_context *context, const DLTensor *tensor)
{
    double block[BLOCK], least = INFINITY, most = -INFINITY, sum = 0;
    int64_t total = count_elements(tensor), nans = 0;
    for (int64_t first = 0; first < total; first += BLOCK) {
        int64_t count = total - first < BLOCK ? total - first : BLOCK;
        read_block(context, tensor, first, count, block, DIMC_F64);
        for (int64_t i = 0; i < count; i++) {
            nans += isnan(block[i]) != 0;
            least = block[i] < least ? block[i] : least;
            most = block[i] > most ? block[i] : most;
            sum += isnan(block[i]) ? 0 : block[i];
        }
    }
    if (nans < total)
        printf("  min %.4g  max %.4g  mean %.4g", least, most,
               isnan(sum) ? NAN : sum / (double)(total - nans));
    if (nans)
        printf("  %" PRId64 " NaN", nans);
}

/* One line: the type, then a few elements in full, or else their statistics. */
void print_summary(dimc_context *context, const char *name, const DLTensor *tensor)
{
    printf("%s: %s[", printable(name), dimc_dtype_name(dtype_of(tensor)));
    for (int axis = 0; axis < tensor->ndim; axis++)
        printf("%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
    fputs("]", stdout);
    int64_t count = count_elements(tensor);
    if (count > SHOWN_ELEMENTS)
        print_statistics(context, tensor);
    for (int64_t i = 0; count <= SHOWN_ELEMENTS && i < count; i++) {
        fputs(i ? ", " : " = ", stdout);
        print_element(context, tensor, i);
    }
    fputs("\n", stdout);
}
