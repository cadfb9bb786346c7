#include "cli/summary.h"

#include "cli/process.h"
#include "cli/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { SHOWN_ELEMENTS = 8 };

typedef union Element {
    double real;
    int64_t integer;
    uint64_t natural;
} Element;

static void print_element(dimc_dtype dtype, Element element)
{
    if (is_float(dtype))
        printf("%.6g", isnan(element.real) ? NAN : element.real);
    else if (dtype == DIMC_BOOL)
        fputs(element.integer ? "true" : "false", stdout);
    else if (dtype == DIMC_U64)
        printf("%" PRIu64, element.natural);
    else
        printf("%" PRId64, element.integer);
}

static void print_elements(dimc_context *context, const DLTensor *tensor, int64_t count)
{
    Element elements[SHOWN_ELEMENTS] = {{0}};
    dimc_dtype dtype = dtype_of(tensor), integer = dtype == DIMC_U64 ? dtype : DIMC_I64;
    read_block(context, tensor, 0, count, elements, is_float(dtype) ? DIMC_F64 : integer);
    for (int64_t i = 0; i < count; i++) {
        fputs(i ? ", " : " = ", stdout);
        print_element(dtype, elements[i]);
    }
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

void print_summary(dimc_context *context, const char *name, const DLTensor *tensor)
{
    printf("%s: %s[", printable(name), dimc_dtype_name(dtype_of(tensor)));
    for (int axis = 0; axis < tensor->ndim; axis++)
        printf("%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
    fputs("]", stdout);
    int64_t count = count_elements(tensor);
    if (count > SHOWN_ELEMENTS)
        print_statistics(context, tensor);
    else
        print_elements(context, tensor, count);
    fputs("\n", stdout);
}
