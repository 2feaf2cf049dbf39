/* A block adds up the errors of a formula's passes. */
#include "core/device/cuda/formulas/kernels.h"

#include <cub/block/block_reduce.cuh>

enum {
    BLOCK_THREADS = 256
};

static __global__ void add_up(const double *errors, uint32_t passes, double *totals) {
    using reduction = cub::BlockReduce<double, BLOCK_THREADS>;
    __shared__ reduction::TempStorage storage;
    double total = 0;
    for (uint32_t pass = threadIdx.x; pass < passes; pass += BLOCK_THREADS) {
        total += errors[(size_t)blockIdx.x * passes + pass];
    }
    total = reduction(storage).Sum(total);
    if (threadIdx.x == 0) {
        totals[blockIdx.x] = total;
    }
}

cudaError_t formulas_add_up(const formula_work *work, double *totals, cudaStream_t stream) {
    void *arguments[] = {(void *)&work->errors, (void *)&work->passes, &totals};
    return cudaLaunchKernel(add_up, work->formula_count, BLOCK_THREADS, arguments, 0, stream);
}
