/* On the CPU, a launch is a spell in which threads take items of work in rising order, until a deadline. */
#pragma once

#include "core/device/device.h"

/* The items that fall to one thread in one launch. It must finish all that it takes. */
typedef struct cpu_items cpu_items;
/* Returns false once there are no more. */
bool cpu_items_next(cpu_items *items, size_t *item);

typedef void cpu_work_body(void *context, unsigned thread, cpu_items *items);

typedef struct {
    size_t item_count;
    size_t items_per_turn; /* Between two looks at the clock. */
    uint64_t paths_per_item;
    unsigned threads;
    cpu_work_body *body;
    void *context;
} cpu_work;

/* Launches until the work is finished, or returns false as soon as `observe` does. */
bool cpu_work_run(const cpu_work *work, launch_observer observe, void *context);
