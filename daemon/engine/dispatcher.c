#include "daemon/engine/dispatcher.h"

#include "daemon/engine/chores.h"
#include "daemon/engine/conversions.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/engine/neighbours.h"
#include "daemon/engine/pool.h"
#include "daemon/engine/seating.h"
#include "daemon/engine/supervisor.h"

#include <poll.h>
#include <sys/eventfd.h>

/* While jobs wait, time alone can end a delay or a shortage, or a seat's right to stay. */
#define WAITING_INTERVAL (250 * USEC_PER_MS)
#define SAVING_TIME_LIMIT (20 * USEC_PER_SECOND)
#define WORKER_EXIT_TIME_LIMIT (5 * USEC_PER_SECOND)
#define SWEEP_TIME_LIMIT (10 * USEC_PER_SECOND)

void dispatcher_wake(const service *daemon) {
    (void)eventfd_write(daemon->engine.wake_fd, 1);
}

/* Prepares the head of every flow. True if any job waits. */
static bool prepare_jobs(service *daemon) {
    bool any = false;
    user_plan *user = NULL;
    LIST_FOREACH(user, &daemon->engine.schedule.users, in_schedule) {
        for (const flow_plan *flow = user->flows; flow < user->flows + PRIORITY_COUNT; flow++) {
            flow_window window = scheduler_window(&daemon->engine.schedule, flow);
            for (frame_plan *frame = NULL; (frame = scheduler_window_next(&window));) {
                job_prepare(daemon, frame->owner);
                any = true;
            }
        }
    }
    return any;
}

/* Does all that can be done now. Returns when to look again if nothing happens. */
static usec advance(service *daemon) {
    engine_state *engine = &daemon->engine;
    usec deadline = USEC_NEVER;
    for (size_t i = 0; i < engine->worker_count; i++) {
        deadline = usec_min(deadline, neighbours_tend(daemon, &engine->workers[i]));
        deadline = usec_min(deadline, supervisor_tend(daemon, &engine->workers[i]));
    }
    nursery_tend(&engine->nursery, daemon->root.text);
    for (size_t i = 0; i < CONVERTER_COUNT; i++) {
        conversions_tend(daemon, &engine->converters[i]);
    }
    if (!daemon->stopping && prepare_jobs(daemon)) {
        deadline = usec_min(deadline, clock_steady() + WAITING_INTERVAL);
    }
    scheduler_decide(&engine->schedule, clock_steady(), seating_carry_out, daemon);
    deadline = usec_min(deadline, pool_tend(daemon));
    if (!daemon->stopping) {
        chores_advance(daemon);
    }
    if (allowance_end_round(&engine->allowances)) {
        deadline = 0;
    }
    for (size_t i = 0; i < CONVERTER_COUNT; i++) {
        deadline = usec_min(deadline, conversions_deadline(&engine->converters[i]));
    }
    return deadline;
}

static struct pollfd listen_to(const child *process) {
    return (struct pollfd){.fd = process->connected ? process->fd : -1, .events = POLLIN};
}

/* Gives up the lock while it waits. */
static void wait_and_read(service *daemon, usec deadline) {
    engine_state *engine = &daemon->engine;
    struct pollfd sources[1 + CONVERTER_COUNT + 2 * MOST_DEVICES] = {{.fd = engine->wake_fd, .events = POLLIN}};
    struct pollfd *converters = sources + 1;
    struct pollfd *workers = converters + CONVERTER_COUNT;
    struct pollfd *monitors = workers + engine->worker_count;
    for (size_t i = 0; i < CONVERTER_COUNT; i++) {
        converters[i] = listen_to(&engine->converters[i].process);
    }
    for (size_t i = 0; i < engine->worker_count; i++) {
        workers[i] = listen_to(&engine->workers[i].process);
        monitors[i] = listen_to(&engine->workers[i].neighbours.process);
    }

    pthread_mutex_unlock(&daemon->lock);
    (void)poll(sources, 1 + CONVERTER_COUNT + 2 * engine->worker_count, milliseconds_until(deadline));
    if (sources[0].revents) {
        eventfd_t wakes = 0;
        (void)eventfd_read(engine->wake_fd, &wakes);
    }
    pthread_mutex_lock(&daemon->lock);

    for (size_t i = 0; i < engine->worker_count; i++) {
        if (workers[i].revents) {
            seating_read(daemon, &engine->workers[i]);
        }
        if (monitors[i].revents) {
            neighbours_read(daemon, &engine->workers[i]);
        }
    }
    for (size_t i = 0; i < CONVERTER_COUNT; i++) {
        if (converters[i].revents) {
            conversions_read(daemon, &engine->converters[i]);
        }
    }
}

/* Halts the jobs that have seats, and returns whether there are any. */
static bool halt_jobs(service *daemon) {
    bool any = false;
    for (size_t i = 0; i < daemon->engine.worker_count; i++) {
        for (unsigned seat = 0; seat < SEATS_PER_DEVICE; seat++) {
            job_entry *job = supervisor_job_on(&daemon->engine.workers[i], seat);
            if (job && !job->run.frame.halted) {
                job_halt(daemon, job, job->record.transient ? STOP_AND_DISCARD : STOP_AFTER_LEASE);
            }
            any = any || job;
        }
    }
    return any;
}

static void end_children(service *daemon) {
    engine_state *engine = &daemon->engine;
    for (size_t i = 0; i < CONVERTER_COUNT; i++) {
        child_finish(&engine->converters[i].process, 0);
    }
    nursery_close(&engine->nursery);
    for (size_t i = 0; i < engine->worker_count; i++) {
        child_dismiss(&engine->workers[i].process);
    }
    usec deadline = clock_steady() + WORKER_EXIT_TIME_LIMIT;
    for (size_t i = 0; i < engine->worker_count; i++) {
        child_finish(&engine->workers[i].neighbours.process, 0);
        child_finish(&engine->workers[i].process,
                     deadline + (engine->workers[i].spec.is_remote ? SWEEP_TIME_LIMIT : 0));
    }
    pool_close(daemon, clock_steady() + SWEEP_TIME_LIMIT);
}

void *dispatcher_run(void *context) {
    service *daemon = context;
    pthread_mutex_lock(&daemon->lock);
    while (!daemon->stopping) {
        wait_and_read(daemon, advance(daemon));
    }
    for (usec deadline = clock_steady() + SAVING_TIME_LIMIT; halt_jobs(daemon) && clock_steady() < deadline;) {
        wait_and_read(daemon, usec_min(advance(daemon), deadline));
    }
    end_children(daemon);
    pthread_mutex_unlock(&daemon->lock);
    return NULL;
}
