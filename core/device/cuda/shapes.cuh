/* How each variant of the tracing kernel shares out a multiprocessor, as measured on an H100. More blocks hide more
 * waiting, and leave shading fewer registers. More shared memory makes fuller warps, and leaves a smaller cache: none
 * of these takes over 196 KiB, past which the cache would halve. */
#pragma once

#include "core/kernel/scene.h"

struct kernel_shape {
    int blocks;                      /* Of four warps. */
    uint32_t paths;                  /* Of each warp. */
    uint32_t quick_levels;           /* Of each lane's stack, in shared memory. */
    bool shares_states;              /* What only shading needs is in shared memory too, on cards that have room. */
    uint32_t lanes_to_exchange = 12; /* A spell of walking lasts until this many in 32 of its rays have ended. */
};

__host__ __device__ constexpr kernel_shape shape_for(uint32_t features) {
    if (features & FEATURE_MATERIALS) {
        return {4, 96, 4, false};
    }
    if (features & FEATURE_INSTANCES) {
        return {5, 64, 6, false, 8};
    }
    if (features & HINT_LARGE) {
        return features & HINT_MATTE ? kernel_shape{7, 56, 7, false, 8} : kernel_shape{6, 64, 7, false, 8};
    }
    if (features & FEATURE_LIGHTS) {
        return {4, 72, 4, true};
    }
    return features & HINT_NO_TRIANGLES ? kernel_shape{6, 56, 2, true, 24} : kernel_shape{5, 64, 4, true};
}

template <uint32_t F> constexpr uint32_t POOL_PATHS = shape_for(F).paths;
template <uint32_t F> constexpr uint32_t QUICK_LEVELS = shape_for(F).quick_levels;
template <uint32_t F> constexpr bool LOOKS_AHEAD = F &HINT_NO_TRIANGLES;
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
template <uint32_t F> constexpr bool STATES_ARE_SHARED = shape_for(F).shares_states;
#else
template <uint32_t F> constexpr bool STATES_ARE_SHARED = false;
#endif
