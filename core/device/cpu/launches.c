#include "core/device/cpu/launches.h"

#include "core/base/integers.h"
#include "core/base/parallel.h"

#include <stdatomic.h>
#include <time.h>

enum {
    LAUNCH_MS = 10 /* Longer than on a GPU, since each launch starts its threads. */
};

typedef struct {
    const cpu_work *work;
    atomic_size_t next_item;
    double deadline_ms;
} cpu_launch;

struct cpu_items {
    cpu_launch *launch;
    size_t next, end; /* What is left of the thread's turn. */
};

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

bool cpu_items_next(cpu_items *items, size_t *item) {
    cpu_launch *launch = items->launch;
    const cpu_work *work = launch->work;
    /* Each thread has one turn however late it starts, so that a launch always gets somewhere. */
    if (items->next == items->end &&
        (!items->end || (items->end < work->item_count && now_ms() < launch->deadline_ms))) {
        items->next = lesser(atomic_fetch_add(&launch->next_item, work->items_per_turn), work->item_count);
        items->end = lesser(items->next + work->items_per_turn, work->item_count);
    }
    if (items->next == items->end) {
        return false;
    }
    *item = items->next++;
    return true;
}

static void work_until_deadline(void *context, size_t thread) {
    cpu_launch *launch = context;
    launch->work->body(launch->work->context, thread, &(cpu_items){.launch = launch});
}

bool cpu_work_run(const cpu_work *work, launch_observer observe, void *context) {
    cpu_launch launch = {.work = work};
    bool wanted = true;
    for (size_t done = 0; wanted && done < work->item_count;) {
        double began_ms = now_ms();
        launch.deadline_ms = began_ms + LAUNCH_MS;
        size_t turns = 1 + (work->item_count - done - 1) / work->items_per_turn;
        parallel_for(lesser(work->threads, turns), work->threads, work_until_deadline, &launch);
        size_t reached = lesser(launch.next_item, work->item_count);
        wanted = observe(context, &(launch_report){(reached - done) * work->paths_per_item, now_ms() - began_ms,
                                                   reached == work->item_count, 0});
        done = reached;
    }
    return wanted;
}
