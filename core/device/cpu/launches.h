/* On the CPU, a launch is a spell in which threads take items of work in rising order, until a deadline. */
#pragma once

#include "core/device/device.h"

typedef struct {
    size_t item_count;
    size_t items_per_turn; /* Between two looks at the clock. */
    uint64_t paths_per_item;
    unsigned threads;
    void (*body)(void *context, unsigned thread, size_t item);
    void *context;
} cpu_work;

/* Launches until the work is finished, or returns false as soon as `observe` does. */
bool cpu_work_run(const cpu_work *work, launch_observer observe, void *context);
