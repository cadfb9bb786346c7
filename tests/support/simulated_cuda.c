#include "support/simulated_cuda.h"

#include "base/env.h"

#include <check.h>
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The loader takes a library that is loaded already for any other of its name. A test program lies two
 * folders below the build folder. */
void simulate_cuda(void)
{
    static const char *const files[] = {"libcuda.so.1", "libnvrtc.so.13", "libcublas.so.13"};
    char program[PATH_MAX], path[2 * PATH_MAX];
    ck_assert(realpath("/proc/self/exe", program));
    const char *folder = dirname(program);
    for (int i = 0; i < COUNT(files); i++) {
        (void)snprintf(path, sizeof path, "%s/../../simulated/%s", folder, files[i]);
        ck_assert_msg(dlopen(path, RTLD_NOW), "%s", dlerror());
    }
    (void)snprintf(path, sizeof path, "%s/../../simulated/kernels", folder);
    setenv("DIMC_CACHE", path, true);
}
