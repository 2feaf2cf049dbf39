/* How a kernel keeps the terms of its launch. All lanes of a warp call these together. */
#pragma once

#include "core/device/cuda/launch.h"
#include "core/kernel/portable.h"

enum {
    WARP_LANES = 32
};
#define ALL_LANES 0xffffffffu

KERNEL_FN unsigned long long device_clock_ns() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* When the launch's first warp began. */
KERNEL_FN uint32_t launch_began_ns(const launch_terms *terms) {
    unsigned long long now = device_clock_ns();
    unsigned long long earlier = threadIdx.x % WARP_LANES ? 0 : atomicCAS(&terms->record->began_ns, 0, now);
    return __shfl_sync(ALL_LANES, (uint32_t)(earlier ? earlier : now), 0);
}

KERNEL_FN bool launch_goes_on(const launch_terms *terms, uint32_t began_ns) {
    bool overtaken = (int32_t)(*(const volatile uint32_t *)terms->newest_ticket - terms->ticket) > 0;
    return __all_sync(ALL_LANES, !overtaken && (uint32_t)device_clock_ns() - began_ns < terms->budget_ns);
}

/* Takes the first lane's figures. */
KERNEL_FN void launch_end(const launch_terms *terms, uint32_t paths_begun, bool has_work) {
    if (threadIdx.x % WARP_LANES == 0) {
        atomicAdd(&terms->record->paths_begun, paths_begun);
        atomicAdd(&terms->record->warps_paused, has_work);
        atomicMax(&terms->record->ended_ns, device_clock_ns());
    }
}
