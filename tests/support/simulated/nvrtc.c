/* libnvrtc.so.13. Its "cubin" is a shared library, which compile.sh makes with the host's C++ compiler. */
#include "support/simulated/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { NVRTC_SUCCESS = 0, NVRTC_ERROR_COMPILATION = 6, NVRTC_ERROR_INTERNAL_ERROR = 11, ARCHITECTURE = 90 };

/* Files in memory, which a child process inherits. */
typedef struct Program {
    int source, binary, log;
} Program;

int nvrtcVersion(int *major, int *minor)
{
    *major = 13, *minor = 0;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(int result)
{
    return "a simulated error";
}

int nvrtcGetNumSupportedArchs(int *count)
{
    *count = 1;
    return NVRTC_SUCCESS;
}

int nvrtcGetSupportedArchs(int *architectures)
{
    *architectures = ARCHITECTURE;
    return NVRTC_SUCCESS;
}

int nvrtcCreateProgram(Program **program, const char *source, const char *name, int header_count,
                       const char *const *headers, const char *const *header_names)
{
    *program = malloc(sizeof **program);
    **program = (Program){memfd_create("source", 0), memfd_create("binary", 0), memfd_create("log", 0)};
    return write((*program)->source, source, strlen(source)) < 0 ? NVRTC_ERROR_INTERNAL_ERROR : NVRTC_SUCCESS;
}

int nvrtcDestroyProgram(Program **program)
{
    close((*program)->source);
    close((*program)->binary);
    close((*program)->log);
    free(*program);
    return NVRTC_SUCCESS;
}

int nvrtcCompileProgram(Program *program, int option_count, const char *const *options)
{
    char command[256];
    (void)snprintf(command, sizeof command,
                   "tests/support/simulated/compile.sh /proc/self/fd/%d /proc/self/fd/%d 2>/proc/self/fd/%d",
                   program->source, program->binary, program->log);
    return system(command) == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

static int size_of(int file, size_t *size)
{
    *size = (size_t)lseek(file, 0, SEEK_END);
    return NVRTC_SUCCESS;
}

static int read_all(int file, char *bytes)
{
    return pread(file, bytes, (size_t)lseek(file, 0, SEEK_END), 0) < 0 ? NVRTC_ERROR_INTERNAL_ERROR
                                                                       : NVRTC_SUCCESS;
}

int nvrtcGetProgramLogSize(Program *program, size_t *size)
{
    return size_of(program->log, size);
}

int nvrtcGetProgramLog(Program *program, char *log)
{
    return read_all(program->log, log);
}

int nvrtcGetCUBINSize(Program *program, size_t *size)
{
    return size_of(program->binary, size);
}

int nvrtcGetCUBIN(Program *program, char *cubin)
{
    return read_all(program->binary, cubin);
}

int nvrtcGetPTXSize(Program *program, size_t *size)
{
    return NVRTC_ERROR_INTERNAL_ERROR;
}

int nvrtcGetPTX(Program *program, char *ptx)
{
    return NVRTC_ERROR_INTERNAL_ERROR;
}
