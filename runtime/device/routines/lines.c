#include "runtime/device/routines/lines.h"

#include "runtime/device/source/scalar.h"

enum { LEAST_ELEMENTS_OF_A_THREAD = 4 };

static void run_lines(DeviceJob *job)
{
    const Kernel *kernel = job->kernel;
    const Access *x = &kernel->accesses[1];
    if (access_count(job->frame, kernel->accesses) == 0)
        return;
    int64_t shape[MAX_RANK], lines = 1, inner = 1;
    access_shape(job->frame, x, shape);
    for (int axis = 0; axis < x->rank; axis++) {
        lines *= axis == kernel->op->axis ? 1 : shape[axis];
        inner *= axis > kernel->op->axis ? shape[axis] : 1;
    }
    /* Threads share a line where it is dense, or where the lines alone would not fill the device. */
    int64_t length = shape[kernel->op->axis],
            threads = MIN(length / LEAST_ELEMENTS_OF_A_THREAD, job->group_threads);
    int bits = bits_to_count(inner == 1 ? threads : MIN(threads, threads_to_fill(job) / lines));
    LaunchArguments arguments;
    clear_arguments(&arguments);
    add_address(&arguments, job_address(job, kernel->accesses));
    add_address(&arguments, job_address(job, x));
    ADD_NUMBERS(&arguments, lines, length);
    add_divisor(&arguments, inner);
    ADD_NUMBERS(&arguments, bits);
    launch_threads(job, 0, &arguments, lines << bits);
}

DeviceCode compile_device_lines(DeviceCompiler *compiler, const Kernel *kernel)
{
    bool scans = kernel->op->primitive != PRIM_ARGMAX;
    TemplateSettings settings = {kernel->accesses[1].dtype,
                                 .combine = scans ? combination_of(kernel->op->primitive) : PRIM_NONE};
    return (DeviceCode){run_lines, .entries = {add_template_entry(compiler, TEMPLATE_LINES, settings,
                                                                  scans ? "scan" : "argmax")}};
}
