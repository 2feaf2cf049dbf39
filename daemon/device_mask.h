/* A set of the daemon's devices, with a bit for each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_DEVICES = 128
};

typedef unsigned __int128 device_mask;
#define ALL_DEVICES (~(device_mask)0)

static inline device_mask device_mask_of(size_t index) {
    return (device_mask)1 << index;
}

static inline bool device_mask_has(device_mask mask, size_t index) {
    return mask >> index & 1;
}

/* The mask is not empty. */
static inline size_t device_mask_first(device_mask mask) {
    return (size_t)((uint64_t)mask ? __builtin_ctzll((uint64_t)mask) : 64 + __builtin_ctzll((uint64_t)(mask >> 64)));
}
