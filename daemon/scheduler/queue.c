#include "daemon/scheduler/parts.h"

#include <stdlib.h>

#define PACE_MEMORY_SECONDS 5.0

user_plan *scheduler_user(schedule *all, const char *name) {
    user_plan *user = NULL;
    LIST_FOREACH(user, &all->users, in_schedule) {
        if (strcmp(user->name, name) == 0) {
            return user;
        }
    }
    size_t size = strlen(name) + 1;
    user = calloc(1, sizeof *user + size);
    if (!user) {
        return NULL;
    }
    memcpy(user->name, name, size);
    for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
        user->flows[priority] = (flow_plan){.user = user, .priority = priority};
        TAILQ_INIT(&user->flows[priority].waiting);
        TAILQ_INIT(&user->flows[priority].seated);
    }
    LIST_INSERT_HEAD(&all->users, user, in_schedule);
    return user;
}

void scheduler_close(schedule *all) {
    for (user_plan *user = LIST_FIRST(&all->users), *next = NULL; user; user = next) {
        next = LIST_NEXT(user, in_schedule);
        free(user);
    }
    LIST_INIT(&all->users);
}

static double paths_left(const frame_plan *frame) {
    return fmax((double)line_paths(frame->line) - (double)frame->traced_paths, 0);
}

/* Numbers a waiting frame from the one before it. */
static void number(frame_plan *frame) {
    const frame_plan *before = TAILQ_PREV(frame, frame_list, in_flow);
    frame->place = before ? before->place + 1 : 0;
    frame->paths_before = before ? before->paths_before + paths_left(before) : 0;
}

static void link_frame(frame_plan *frame) {
    flow_plan *flow = frame->flow;
    const frame_plan *last = TAILQ_LAST(&flow->waiting, frame_list);
    if (frame->seats) {
        TAILQ_INSERT_TAIL(&flow->seated, frame, in_flow);
    } else if (!last || last->serial < frame->serial) {
        TAILQ_INSERT_TAIL(&flow->waiting, frame, in_flow);
        number(frame);
    } else {
        frame_plan *later = TAILQ_FIRST(&flow->waiting);
        while (later->serial < frame->serial) {
            later = TAILQ_NEXT(later, in_flow);
        }
        TAILQ_INSERT_BEFORE(later, frame, in_flow);
        /* Every frame passes the head between its last seat and its end, which must not cost a renumbering. */
        frame->place = later->place - 1;
        frame->paths_before = later->paths_before - paths_left(frame);
        flow->misnumbered = flow->misnumbered || frame != TAILQ_FIRST(&flow->waiting);
    }
    flow->seats += frame->seats;
    flow->user->seats += frame->seats;
}

static void unlink_frame(frame_plan *frame) {
    flow_plan *flow = frame->flow;
    flow->misnumbered = flow->misnumbered || (!frame->seats && frame != TAILQ_FIRST(&flow->waiting));
    TAILQ_REMOVE(frame->seats ? &flow->seated : &flow->waiting, frame, in_flow);
    flow->seats -= frame->seats;
    flow->user->seats -= frame->seats;
}

void scheduler_add(frame_plan *frame, flow_plan *flow, usec now) {
    frame->flow = flow;
    frame->waiting_since = now;
    link_frame(frame);
}

void scheduler_move(frame_plan *frame, flow_plan *flow) {
    unlink_frame(frame);
    frame->flow = flow;
    link_frame(frame);
}

void scheduler_remove(schedule *all, frame_plan *frame) {
    if (frame->flow) {
        unlink_frame(frame);
    }
    frame->flow = NULL;
    frame->ready = false;
    scheduler_forget(frame);
    queue_drop_reservations(all, frame);
}

flow_window scheduler_window(const schedule *all, const flow_plan *flow) {
    return (flow_window){.next = TAILQ_FIRST(&flow->waiting),
                         .devices = ALL_DEVICES >> (MOST_DEVICES - all->device_count)};
}

frame_plan *scheduler_window_next(flow_window *window) {
    frame_plan *frame = window->devices ? window->next : NULL;
    while (frame && !(frame->devices & window->devices)) {
        frame = TAILQ_NEXT(frame, in_flow);
    }
    if (!frame) {
        return NULL;
    }
    window->next = TAILQ_NEXT(frame, in_flow);
    /* One that has begun may be bound to a model or a size that no device offers now, and then takes no place. */
    bool is_stranded = frame->traced_paths && frame->obstacle == OBSTACLE_NO_DEVICE;
    for (device_mask left = is_stranded ? 0 : frame->devices & window->devices; left; left &= left - 1) {
        size_t index = device_mask_first(left);
        window->devices &= ~((device_mask)(++window->looked[index] == FLOW_WINDOW) << index);
    }
    return frame;
}

void queue_drop_reservations(schedule *all, const frame_plan *frame) {
    for (device_plan *plan = all->devices; plan < all->devices + all->device_count; plan++) {
        plan->reserved_for = plan->reserved_for == frame ? NULL : plan->reserved_for;
    }
}

void queue_note_seat_taken(frame_plan *frame, usec now) {
    if (!frame->flow->user->seats) {
        frame->flow->user->pace.updated = now;
    }
    if (!frame->seats) {
        frame->pace.updated = now;
    }
    unlink_frame(frame);
    frame->seats++;
    link_frame(frame);
}

void queue_note_seat_freed(frame_plan *frame, usec now) {
    unlink_frame(frame);
    frame->seats--;
    frame->ready = frame->seats > 0;
    frame->waiting_since = now;
    link_frame(frame);
}

void pace_add(pace_meter *pace, double paths, usec now) {
    double seconds = usec_to_seconds(now - pace->updated);
    double kept = exp(-seconds / PACE_MEMORY_SECONDS);
    *pace = (pace_meter){pace->paths * kept + paths, pace->seconds * kept + seconds, now};
}

static double seconds_for(double paths, const pace_meter *pace) {
    return pace->paths > 0 ? paths * pace->seconds / pace->paths : 0;
}

/* Adds the flow's seated frames, and its waiting ones up to `last` or else all of them. */
static void add_flow(flow_plan *flow, const frame_plan *last, uint64_t *position, double *paths) {
    frame_plan *frame = NULL;
    TAILQ_FOREACH(frame, &flow->seated, in_flow) {
        *paths += paths_left(frame);
    }
    for (frame = TAILQ_FIRST(&flow->waiting); frame && flow->misnumbered; frame = TAILQ_NEXT(frame, in_flow)) {
        number(frame);
    }
    flow->misnumbered = false;
    const frame_plan *first = TAILQ_FIRST(&flow->waiting);
    last = last ? last : TAILQ_LAST(&flow->waiting, frame_list);
    if (last) {
        *position += last->place - first->place + 1;
        *paths += last->paths_before - first->paths_before + paths_left(last);
    }
}

/* A waiting frame is taken to follow its user's earlier and more urgent ones, at that user's present pace. */
frame_forecast scheduler_forecast(frame_plan *frame) {
    if (frame->seats) {
        return (frame_forecast){0, seconds_for(paths_left(frame), &frame->pace)};
    }
    user_plan *user = frame->flow->user;
    uint64_t position = 0;
    double paths = 0;
    for (flow_plan *flow = user->flows; flow <= frame->flow; flow++) {
        add_flow(flow, flow == frame->flow ? frame : NULL, &position, &paths);
    }
    return (frame_forecast){position, user->seats ? seconds_for(paths, &user->pace) : 0};
}
