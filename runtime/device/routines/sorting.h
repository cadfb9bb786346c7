/* The routine for argsort, and the sort that a scatter shares with it. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_SORTING_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_SORTING_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_sort(DeviceCompiler *compiler, const Kernel *kernel);

/* A routine that sorts has these as its first entries. */
enum { ENTRY_SORT_RUNS, ENTRY_MERGE_RUNS, SORT_ENTRIES };
void add_sort_entries(DeviceCompiler *compiler, DType keys, DeviceCode *code);

/* Rows of 64-bit keys, and for each the place in its row that it came from. */
typedef struct SortedRows {
    Address keys, order;
} SortedRows;

/* Sorts `count` keys in rows of `length`, and returns where they end up. That is `rows.order` for the order.
 */
SortedRows sort_rows(DeviceJob *job, SortedRows rows, int64_t count, int64_t length);

#endif
