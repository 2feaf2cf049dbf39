/* A loop whose rounds are the threads of a kernel. */
#pragma once

#include <stdint.h>

enum {
    ITEM_BLOCK_THREADS = 128
};

/* Runs `body(index)` for each index below `count`. */
template <typename Body> static __global__ void for_each_item(uint32_t count, Body body) {
    uint32_t index = blockIdx.x * ITEM_BLOCK_THREADS + threadIdx.x;
    if (index < count) {
        body(index);
    }
}

template <typename Body> static cudaError_t launch_for_each(uint32_t count, Body body, cudaStream_t stream) {
    void *arguments[] = {&count, &body};
    return count ? cudaLaunchKernel(for_each_item<Body>, (count - 1) / ITEM_BLOCK_THREADS + 1, ITEM_BLOCK_THREADS,
                                    arguments, 0, stream)
                 : cudaSuccess;
}
