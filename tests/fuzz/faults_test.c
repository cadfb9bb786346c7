/* Files that once crashed a reader, or what follows it, go through the fuzz harness again.
 * Check reports a crash or a hang, and `make test-sanitized` a bad access. */
#include "fuzz/harness.h"
#include "support/unit.h"

#include <glob.h>
#include <string.h>

static glob_t faults;

START_TEST(a_former_fault_does_no_harm)
{
    ck_assert_uint_gt(faults.gl_pathc, 0);
    const char *path = faults.gl_pathv[_i], *extension = strrchr(path, '.');
    if (strcmp(extension, ".npy") == 0 || strcmp(extension, ".safetensors") == 0)
        fuzz_tensors(path);
    else
        fuzz_model(path);
}
END_TEST

void add_tests(TCase *tests)
{
    glob("tests/fuzz/faults/*.*", 0, NULL, &faults);
    tcase_add_loop_test(tests, a_former_fault_does_no_harm, 0, faults.gl_pathc ? (int)faults.gl_pathc : 1);
}
