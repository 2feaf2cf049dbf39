/* The kernels of adaptive sampling. */
#include "core/device/cuda/kernels.h"
#include "core/device/cuda/primitives.cuh"

#include <thrust/iterator/counting_iterator.h>

struct measure_pixel {
    noise_map map;

    __device__ void operator()(uint32_t pixel) const {
        noise_measure(&map, pixel);
    }
};

struct decide_pixel {
    noise_map map;

    __device__ void operator()(uint32_t pixel) const {
        noise_decide(&map, pixel);
    }
};

struct is_unfinished {
    const noise_pixel *pixels;

    __device__ bool operator()(uint32_t pixel) const {
        return !pixels[pixel].rests;
    }
};

cudaError_t kernels_decide(const noise_map *map, cudaStream_t stream) {
    uint32_t count = map->width * map->height;
    cudaError_t status = launch_for_each(count, measure_pixel{*map}, stream);
    status = status ? status : pyramid_fill(map->levels, NOISE_LEVELS, map->width, map->height, stream);
    return status ? status : launch_for_each(count, decide_pixel{*map}, stream);
}

cudaError_t kernels_list_unfinished(const noise_pixel *pixels, uint32_t first, uint32_t count, uint32_t *list,
                                    uint32_t *listed, cudaStream_t stream) {
    return compact(thrust::counting_iterator<uint32_t>(first), count, is_unfinished{pixels}, list, listed, stream);
}
