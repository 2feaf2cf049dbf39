/* The 4-to-1 pyramid and compaction on a GPU, for items of any type. Both queue their work on the stream. */
#pragma once

#include "core/device/cuda/for_each.cuh"
#include "core/kernel/cells.h"

#include <cub/device/device_select.cuh>

template <typename Cell> struct add_children {
    const Cell *below;
    uint32_t width, height;
    Cell *above;

    __device__ void operator()(uint32_t cell) const {
        cell_children children = cells_below(width, height, cell);
        Cell sum = below[children.indices[0]];
#pragma unroll
        for (uint32_t i = 1; i < 4; i++) {
            if (i < children.count) {
                sum = cell_add(sum, below[children.indices[i]]);
            }
        }
        above[cell] = sum;
    }
};

/* Fills each level after the first, which is `width` by `height`, with the sums that cell_add gives. */
template <typename Cell>
static cudaError_t pyramid_fill(Cell *const *levels, uint32_t level_count, uint32_t width, uint32_t height,
                                cudaStream_t stream) {
    cudaError_t status = cudaSuccess;
    for (uint32_t level = 1; !status && width && height && level < level_count; level++) {
        add_children<Cell> step = {levels[level - 1], width, height, levels[level]};
        width = CELLS_ALONG(width, 1);
        height = CELLS_ALONG(height, 1);
        status = launch_for_each(width * height, step, stream);
    }
    return status;
}

/* Copies the items that `is_kept` accepts to `out`, in their order, and their number to `kept`, which the device can
 * reach. */
template <typename Items, typename Item, typename Predicate>
static cudaError_t compact(Items items, uint32_t count, Predicate is_kept, Item *out, uint32_t *kept,
                           cudaStream_t stream) {
    size_t bytes = 0;
    void *scratch = nullptr;
    cudaError_t status = cub::DeviceSelect::If(scratch, bytes, items, out, kept, count, is_kept, stream);
    status = status ? status : cudaMallocAsync(&scratch, bytes, stream);
    if (status) {
        return status;
    }
    status = cub::DeviceSelect::If(scratch, bytes, items, out, kept, count, is_kept, stream);
    cudaError_t freed = cudaFreeAsync(scratch, stream);
    return status ? status : freed;
}
