/* A CUDA device that is simulated on the CPU. The folder simulated/ has stand-ins for NVIDIA's driver, NVRTC
 * and cuBLAS, so all of dimc's own code for CUDA runs: its calls of those libraries, and kernels with
 * shuffles, tensor cores and teams that wait for each other. That says nothing of speed, of the real
 * libraries, or of a GPU's weaker order of memory. Tests run from the top of the repository, where the
 * stand-in for NVRTC finds its script.
 *
 * Any program can use it: LD_LIBRARY_PATH=build/simulated DIMC_CACHE=off build/dimc devices */
#ifndef DIMC_TESTS_SIMULATED_CUDA_H
#define DIMC_TESTS_SIMULATED_CUDA_H

/* From now on the device "cuda" of this process is the simulated one. It must not have looked for one before.
 */
void simulate_cuda(void);

#endif
