/* Goes in front of a CUDA source, so that a C++ compiler can build it for the CPU: see ../simulated_cuda.h.
 * The threads of a group are coroutines, which take turns wherever one may wait. In a cooperative launch each
 * group has a thread of the system, so the groups really race. */
#include <algorithm>
#include <cmath>
#include <cstring>
#include <sched.h>
#include <thread>
#include <ucontext.h>
#include <utility>
#include <vector>

using std::atan2, std::cos, std::erf, std::exp, std::expm1, std::fabs, std::floor, std::fma, std::fmod,
    std::log, std::log1p, std::max, std::min, std::pow, std::rint, std::sin, std::sqrt, std::tanh;

namespace simulation
{

enum { WARP = 32, MOST_ARGUMENTS = 128, STACK_BYTES = 64 << 10 };

struct Barrier {
    unsigned arrived, generation;
};

struct Group {
    void *entry;
    const long long *arguments;
    std::vector<ucontext_t> threads;
    std::vector<unsigned long long> shuffled;
    std::vector<Barrier> warps;
    Barrier all;
    ucontext_t scheduler;
    bool thread_has_ended;
};

struct Coordinate {
    unsigned x;
};

static thread_local Group group;
static thread_local Coordinate threadIdx, blockIdx, blockDim, gridDim;

static bool take_turns()
{
    swapcontext(&group.threads[threadIdx.x], &group.scheduler);
    return true;
}

static void wait_at(Barrier &barrier, unsigned threads)
{
    unsigned generation = barrier.generation;
    if (++barrier.arrived == threads)
        barrier = {0, generation + 1};
    while (barrier.generation == generation)
        take_turns();
}

/* Every parameter is 64 bits wide, and a function does not mind more arguments than it has. */
template <size_t... I> static void call_entry(std::index_sequence<I...>)
{
    ((void (*)(decltype((long long)I)...))group.entry)(group.arguments[I]...);
}

static void run_thread()
{
    call_entry(std::make_index_sequence<MOST_ARGUMENTS>());
    group.thread_has_ended = true;
}

static void run_group(void *entry, const long long *arguments, unsigned number, unsigned groups,
                      unsigned threads, char *stacks)
{
    group = {entry, arguments, std::vector<ucontext_t>(threads), std::vector<unsigned long long>(threads),
             std::vector<Barrier>(threads / WARP)};
    blockIdx.x = number, blockDim.x = threads, gridDim.x = groups;
    for (unsigned i = 0; i < threads; i++) {
        getcontext(&group.threads[i]);
        group.threads[i].uc_stack = {&stacks[(size_t)i * STACK_BYTES], 0, STACK_BYTES};
        group.threads[i].uc_link = &group.scheduler;
        makecontext(&group.threads[i], run_thread, 0);
    }
    std::vector<bool> ended(threads);
    for (unsigned left = threads; left > 0; sched_yield()) {
        for (unsigned i = 0; i < threads; i++) {
            threadIdx.x = number % 2 ? i : threads - 1 - i; /* no result may depend on the order */
            if (ended[threadIdx.x])
                continue;
            group.thread_has_ended = false;
            swapcontext(&group.scheduler, &group.threads[threadIdx.x]);
            left -= ended[threadIdx.x] = group.thread_has_ended;
        }
    }
}

template <typename To, typename From> static To same_bits(From from)
{
    To to = {};
    memcpy(&to, &from, min(sizeof to, sizeof from));
    return to;
}

/* The two conversions of f16 that cuda.cl writes in assembly, told apart by the type of `bits`. */
static void convert(float &x, unsigned bits)
{
    x = (float)same_bits<_Float16>(bits);
}

static void convert(float x, unsigned short &bits)
{
    bits = same_bits<unsigned short>((_Float16)x);
}

} // namespace simulation

static void simulate_launch(void *entry, const long long *arguments, unsigned groups, unsigned threads,
                            bool cooperative)
{
    std::vector<std::thread> running;
    size_t stack_bytes = (size_t)threads * simulation::STACK_BYTES;
    char *stacks = new char[stack_bytes * (cooperative ? groups : 1)];
    for (unsigned number = 0; number < groups; number++) {
        if (cooperative)
            running.emplace_back(simulation::run_group, entry, arguments, number, groups, threads,
                                 stacks + number * stack_bytes);
        else
            simulation::run_group(entry, arguments, number, groups, threads, stacks);
    }
    for (std::thread &thread : running)
        thread.join();
    delete[] stacks;
    simulation::group = {}; /* each module has its own, and a test may load thousands */
}

/* The driver's CUfunction. */
struct SimulatedKernel {
    void *entry;
    const char *parameters;
    decltype(&simulate_launch) launch;
};

template <typename... Parameters> static SimulatedKernel describe_kernel(void (*entry)(Parameters...))
{
    static const char letters[] = {(std::is_pointer_v<Parameters> ? 'p' : 'n')..., 0};
    return {(void *)entry, letters, simulate_launch};
}
#define DESCRIBE_KERNEL(name) SimulatedKernel simulated_##name = describe_kernel(name);

using simulation::blockDim, simulation::blockIdx, simulation::gridDim, simulation::threadIdx;

struct alignas(8) uint2 {
    unsigned x, y;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

template <typename T> static T __shfl_xor_sync(unsigned, T value, int mask)
{
    using namespace simulation;
    group.shuffled[threadIdx.x] = same_bits<unsigned long long>(value);
    wait_at(group.warps[threadIdx.x / WARP], WARP);
    value = same_bits<T>(group.shuffled[threadIdx.x ^ mask]);
    wait_at(group.warps[threadIdx.x / WARP], WARP);
    return value;
}

/* The tensor cores, by the layouts of PTX's ldmatrix.x4 and mma.m16n8k16. */
namespace simulation
{

/* Gives `use` the value that each thread of the warp has passed. */
template <typename T, typename Use> static void share_in_warp(const T &value, Use use)
{
    unsigned first = threadIdx.x / WARP * WARP;
    group.shuffled[threadIdx.x] = (unsigned long long)&value;
    wait_at(group.warps[first / WARP], WARP);
    use([first](unsigned lane) -> const T & { return *(const T *)group.shuffled[first + lane]; });
    wait_at(group.warps[first / WARP], WARP);
}

static void load_rows(unsigned *words, const uint4 *row, bool transposes)
{
    unsigned line = threadIdx.x % WARP / 4, pair = threadIdx.x % 4 * 2;
    share_in_warp((const unsigned short *)row, [&](auto row_of) {
        for (unsigned i = 0; i < 4; i++)
            words[i] = transposes ? row_of(8 * i + pair)[line] | row_of(8 * i + pair + 1)[line] << 16
                                  : row_of(8 * i + line)[pair] | row_of(8 * i + line)[pair + 1] << 16;
    });
}

static void multiply_matrices(bool is_f16, float *upper, float *lower, const unsigned *a, const unsigned *b)
{
    unsigned line = threadIdx.x % WARP / 4, pair = threadIdx.x % 4 * 2;
    auto value = [is_f16](unsigned word, unsigned k) {
        word >>= k % 2 * 16;
        return is_f16 ? (float)same_bits<_Float16>(word) : same_bits<float>(word << 16);
    };
    share_in_warp(std::pair(a, b), [&](auto operands_of) {
        for (unsigned k = 0; k < 16; k++) {
            const unsigned *left = operands_of(4 * line + k % 8 / 2).first + k / 8 * 2;
            for (unsigned j = 0; j < 2; j++) {
                float right = value(operands_of(4 * (pair + j) + k % 8 / 2).second[k / 8], k);
                upper[j] += value(left[0], k) * right;
                lower[j] += value(left[1], k) * right;
            }
        }
    });
}

} // namespace simulation

#define HAS_MATRIX_UNITS
#define load_matrices(words, row) simulation::load_rows(words, row, false)
#define load_transposed_matrices(words, row) simulation::load_rows(words, row, true)
#define MULTIPLY_MATRICES(type, ...) simulation::multiply_matrices(*type == 'f', __VA_ARGS__)

static unsigned atomicInc(unsigned *counter, unsigned last)
{
    unsigned old = __atomic_load_n(counter, __ATOMIC_SEQ_CST);
    while (!__atomic_compare_exchange_n(counter, &old, old >= last ? 0 : old + 1, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
    }
    return old;
}

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static thread_local
#define __syncthreads() simulation::wait_at(simulation::group.all, blockDim.x)
#define atomicAdd(counter, more) __atomic_fetch_add(counter, more, __ATOMIC_SEQ_CST)
#define atomicExch(flag, value) __atomic_exchange_n(flag, value, __ATOMIC_SEQ_CST)
#define make_uint4(...) (uint4{__VA_ARGS__})
#define rsqrt(x) (1 / sqrt(x))
#define __umulhi(a, b) (unsigned)((unsigned long long)(a) * (b) >> 32)
#define __fdividef(a, b) ((a) / (b))
#define __uint_as_float simulation::same_bits<float, unsigned>
#define __float_as_uint simulation::same_bits<unsigned, float>
#define __longlong_as_double simulation::same_bits<double, long long>
#define __double_as_longlong simulation::same_bits<long long, double>
#define asm(...) simulation::convert(x, bits)
/* The formatter would put a space after `while`, and the macro would lose its parameter. */
/* clang-format off */
#define while(condition) while ((condition) && simulation::take_turns())
/* clang-format on */
