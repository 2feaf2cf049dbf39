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

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void work_until_deadline(void *context, size_t thread) {
    cpu_launch *launch = context;
    const cpu_work *work = launch->work;
    size_t first = 0;
    do {
        first = atomic_fetch_add(&launch->next_item, work->items_per_turn);
        for (size_t item = first; item < lesser(first + work->items_per_turn, work->item_count); item++) {
            work->body(work->context, thread, item);
        }
    } while (first < work->item_count && now_ms() < launch->deadline_ms);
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
