/* Work of any kind is done in launches that end at a deadline on the device's clock. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

/* What a launch reports. It starts as zeros. */
typedef struct {
    unsigned long long began_ns, ended_ns; /* On the device's clock. */
    uint32_t paths_begun;
    uint32_t warps_paused; /* At the deadline. If none did, the work is finished. */
} launch_record;

/* What a launch is told. The pointers are the device's. */
typedef struct {
    bool resumes; /* False for the first launch of the work. */
    uint32_t budget_ns;
    uint32_t ticket; /* It ends early once `newest_ticket` is past this. */
    const uint32_t *newest_ticket;
    uint32_t *next_item; /* Starts as 0 with the work. */
    launch_record *record;
} launch_terms;

/* How many blocks of a kernel the device holds at once. */
static inline cudaError_t launch_count_blocks(const void *kernel, int block_threads, uint32_t *out) {
    int processors = 0;
    int blocks = 0;
    cudaError_t status = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
    status = status ? status : cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, block_threads, 0);
    *out = processors * blocks;
    return status;
}
