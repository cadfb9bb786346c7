/* The readers and writers of tensor files, against files that NumPy and safetensors wrote. */
#include "base/output.h"
#include "frontend/tensors/npy.h"
#include "frontend/tensors/safetensors.h"
#include "support/workbench.h"

#include <string.h>

static const char *const samples[] = {"plain.npy",     "column_major_big_endian.npy",
                                      "version_3.npy", "stored.npz",
                                      "deflated.npz",  "pair.safetensors"};

static FileBytes read_file(const char *path)
{
    FileBytes file = {.name = path};
    file.data = bench_read(path, &file.size);
    return file;
}

static FileBytes sample(const char *name)
{
    return read_file(arena_format(bench.arena, "tests/data/tensors/%s", name));
}

static double element(const Tensor *tensor, int64_t index)
{
    return scalar_cast(scalar_load(tensor->dtype, tensor->data, index), tensor->dtype, F64).f;
}

static void check_sample(NamedTensors tensors)
{
    ck_assert_int_eq(tensors.count, tensors.items[0].name ? 2 : 1);
    for (int i = 0; i < tensors.count; i++) {
        const Tensor *tensor = &tensors.items[i].tensor;
        ck_assert_uint_eq((uintptr_t)tensor->data % dtype_size(tensor->dtype), 0);
        if (tensors.items[i].name && strcmp(tensors.items[i].name, "x") != 0) {
            ck_assert_str_eq(tensors.items[i].name, "ids");
            ck_assert(tensor->dtype == I64 && element(tensor, 0) == 7 && element(tensor, 1) == -1);
            continue;
        }
        ck_assert(tensor->rank == 3 && tensor->shape[0] == 2 && tensor->shape[1] == 3 &&
                  tensor->shape[2] == 4);
        for (int at = 0; at < 24; at++)
            ck_assert_double_eq(element(tensor, at), at);
    }
}

BENCH_TEST(samples_are_read)
{
    check_sample(tensors_read(bench.arena, sample(samples[index])));
}

static void read_every_element(void *argument)
{
    NamedTensors tensors = tensors_read(bench.arena, *(FileBytes *)argument);
    for (int i = 0; i < tensors.count; i++)
        for (int64_t at = 0; at < tensor_count(&tensors.items[i].tensor); at++)
            element(&tensors.items[i].tensor, at);
}

BENCH_TEST(damage_is_refused_by_name)
{
    FileBytes whole = sample(samples[index]);
    for (size_t at = 0; at < whole.size; at++) {
        FileBytes cut = {whole.name, arena_copy(bench.arena, whole.data, at, 1), at};
        ck_assert(!protect(bench.env, read_every_element, &cut));
        bench_expect_error(samples[index]);
        for (int byte = 0; byte < 256; byte += 51) {
            unsigned char *changed = arena_copy(bench.arena, whole.data, whole.size, 1);
            changed[at] = (unsigned char)byte;
            if (!protect(bench.env, read_every_element, &(FileBytes){whole.name, changed, whole.size}))
                bench_expect_error(samples[index]);
        }
    }
}

BENCH_TEST(a_foreign_element_type_is_named)
{
    EXPECT_FAILURE(npy_read(bench.arena, sample("complex.npy")), "complex numbers");
}

static FileBytes written_npy(const Tensor *tensor)
{
    OutputFiles *files = output_files_begin(bench.env);
    npy_write(output_file_open(files, bench_path("x.npy")), tensor);
    output_files_commit(files);
    return read_file(bench_path("x.npy"));
}

BENCH_TEST(npy_is_written_as_numpy_writes_it)
{
    FileBytes original = sample("plain.npy");
    Tensor tensor = npy_read(bench.arena, original);
    FileBytes copy = written_npy(&tensor);
    ck_assert_uint_eq(copy.size, original.size);
    ck_assert_mem_eq(copy.data, original.data, copy.size);
}

BENCH_TEST(every_type_and_rank_survives)
{
    uint64_t data[3] = {0x0100010001000100, 1, 0};
    NamedTensor items[UNPACKED_DTYPE_COUNT];
    for (int i = 0; i < UNPACKED_DTYPE_COUNT; i++) {
        items[i] = (NamedTensor){dtype_name((DType)i), {(DType)i, i % 3, {3, i % 2}, data}};
        Tensor back = npy_read(bench.arena, written_npy(&items[i].tensor));
        ck_assert(back.dtype == (DType)i && back.rank == i % 3);
        ck_assert_int_eq(tensor_count(&back), tensor_count(&items[i].tensor));
    }
    OutputFiles *files = output_files_begin(bench.env);
    safetensors_write(bench.arena, output_file_open(files, bench_path("w")),
                      (NamedTensors){items, UNPACKED_DTYPE_COUNT}, "m.ir", "0");
    output_files_commit(files);
    NamedTensors back = safetensors_read(bench.arena, read_file(bench_path("w")));
    ck_assert_int_eq(back.count, UNPACKED_DTYPE_COUNT);
    for (int i = 0; i < back.count; i++) {
        const Tensor *tensor = &back.items[i].tensor;
        ck_assert_str_eq(back.items[i].name, dtype_name(tensor->dtype));
        ck_assert_uint_eq((uintptr_t)tensor->data % dtype_size(tensor->dtype), 0);
        ck_assert_mem_eq(tensor->data, data, (size_t)tensor_count(tensor) * dtype_size(tensor->dtype));
    }
}

void add_tests(TCase *tests)
{
    use_workbench(tests);
    tcase_add_loop_test(tests, samples_are_read, 0, COUNT(samples));
    tcase_add_loop_test(tests, damage_is_refused_by_name, 0, COUNT(samples));
    tcase_add_test(tests, a_foreign_element_type_is_named);
    tcase_add_test(tests, npy_is_written_as_numpy_writes_it);
    tcase_add_test(tests, every_type_and_rank_survives);
}
