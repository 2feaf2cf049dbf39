/* Who gets a seat. A seat costs memory and no time, so every flow gets one if there is room, and shares.c does the
 * rest. Where there is not, room.c has them take turns. */
#include "daemon/scheduler/parts.h"

enum {
    SEATS_KEPT_FOR_NEWCOMERS = 4 /* Only for a flow's first seat on the device. */
};
/* A frame spreads to a busy device only if its user has had this much less than every user there. */
#define SPREADING_LAG_SECONDS 0.5

unsigned scheduler_seats_in_use(const device_plan *plan) {
    unsigned count = 0;
    for (unsigned i = 0; i < SEATS_PER_DEVICE; i++) {
        count += plan->seats[i].frame != NULL;
    }
    return count;
}

/* Returns how many frames there are, with room left for one more. */
static size_t frames_on(const device_plan *plan, const frame_plan *frames[SEATS_PER_DEVICE + 1]) {
    size_t count = 0;
    for (unsigned i = 0; i < SEATS_PER_DEVICE; i++) {
        frames[count] = plan->seats[i].frame;
        count += frames[count] != NULL;
    }
    return count;
}

uint64_t scheduler_bytes_in_use(const device_plan *plan, const frame_plan *joining) {
    const frame_plan *frames[SEATS_PER_DEVICE + 1];
    size_t count = frames_on(plan, frames);
    frames[count] = joining;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count + (joining != NULL); i++) {
        size_t first = 0;
        while (frames[first]->scene != frames[i]->scene) {
            first++;
        }
        bytes += frames[i]->render_bytes[plan->kind] + (first == i ? frames[i]->scene_bytes[plan->kind] : 0);
    }
    return bytes;
}

uint64_t seats_bytes_alone(const device_plan *plan, const frame_plan *frame) {
    return frame->scene_bytes[plan->kind] + frame->render_bytes[plan->kind];
}

bool seats_may_share(const frame_plan *a, const frame_plan *b) {
    return a->isolation + b->isolation <= ISOLATION_SUSPECT;
}

static seat_obstacle obstacle_on(const schedule *all, size_t index, const frame_plan *frame) {
    const device_plan *plan = &all->devices[index];
    uint64_t bytes = seats_bytes_alone(plan, frame);
    if (!plan->usable || plan->is_clearing || !device_mask_has(frame->devices, index) || bytes > plan->capacity_bytes ||
        (frame->model && strcmp(frame->model, plan->model) != 0)) {
        return OBSTACLE_NO_DEVICE;
    }
    if (bytes > plan->room_bytes) {
        return OBSTACLE_FOREIGN_MEMORY;
    }
    const frame_plan *others[SEATS_PER_DEVICE + 1];
    size_t count = frames_on(plan, others);
    unsigned own = 0;
    bool barred = room_is_kept_from(plan, frame);
    for (size_t i = 0; i < count; i++) {
        own += others[i]->flow == frame->flow;
        barred = barred || !seats_may_share(frame, others[i]);
    }
    if (own >= SEATS_PER_FLOW || (own && count >= SEATS_PER_DEVICE - SEATS_KEPT_FOR_NEWCOMERS)) {
        return frame->isolation == ISOLATION_ALONE ? OBSTACLE_ROOM : OBSTACLE_TURN;
    }
    barred = barred || count == SEATS_PER_DEVICE || scheduler_bytes_in_use(plan, frame) > plan->room_bytes;
    return barred ? OBSTACLE_ROOM : OBSTACLE_NONE;
}

static unsigned crowding_on(const schedule *all, size_t index, const frame_plan *frame) {
    const frame_plan *others[SEATS_PER_DEVICE + 1];
    const device_plan *plan = &all->devices[index];
    unsigned crowding = plan->asleep + (device_mask_has(frame->shunned, index) ? 8 * SEATS_PER_DEVICE : 0);
    if (plan->is_remote) { /* Someone who waits is better served by a busy device here. */
        crowding += frame->flow->priority == PRIORITY_INTERACTIVE ? 4 * SEATS_PER_DEVICE : 1;
    }
    for (size_t i = frames_on(plan, others); i--;) {
        crowding += others[i]->flow->user == frame->flow->user ? 2 : 3;
    }
    return crowding;
}

/* The least crowded of the devices with the lowest obstacle, which it records in the frame. `awaited` has the devices
 * where an earlier frame of its flow lacks room, and gains those where this one does, unless it is a suspect. */
static size_t best_device(const schedule *all, frame_plan *frame, device_mask *awaited) {
    size_t best = 0;
    frame->obstacle = OBSTACLE_NO_DEVICE;
    for (size_t i = 0; i < all->device_count; i++) {
        seat_obstacle obstacle = obstacle_on(all, i, frame);
        obstacle = obstacle == OBSTACLE_NONE && device_mask_has(*awaited, i) ? OBSTACLE_ROOM : obstacle;
        *awaited |= (device_mask)(obstacle == OBSTACLE_ROOM && !frame->isolation) << i;
        if (obstacle < frame->obstacle ||
            (obstacle == frame->obstacle && crowding_on(all, i, frame) < crowding_on(all, best, frame))) {
            best = i;
            frame->obstacle = obstacle;
        }
    }
    return best;
}

candidate seats_next_of_flow(const schedule *all, const flow_plan *flow) {
    candidate found = {0};
    device_mask awaited = 0;
    flow_window window = scheduler_window(all, flow);
    for (frame_plan *frame = NULL; window.devices & ~awaited && (frame = scheduler_window_next(&window));) {
        if (!leases_wanted(frame)) {
            continue;
        }
        size_t index = best_device(all, frame, &awaited);
        if (frame->obstacle == OBSTACLE_NONE) {
            return (candidate){frame, index};
        }
        if (frame->obstacle == OBSTACLE_ROOM && !found.frame) {
            found = (candidate){frame, index};
        }
    }
    return found;
}

static bool may_spread_to(const schedule *all, size_t index, const frame_plan *frame) {
    const frame_plan *others[SEATS_PER_DEVICE + 1];
    const user_plan *user = frame->flow->user;
    for (size_t i = frames_on(&all->devices[index], others); i--;) {
        const flow_plan *flow = others[i]->flow;
        if (flow->user == user ? flow->priority <= frame->flow->priority
                               : flow->user->used_seconds < user->used_seconds + SPREADING_LAG_SECONDS) {
            return false;
        }
    }
    return obstacle_on(all, index, frame) == OBSTACLE_NONE;
}

bool seats_could_spread(const schedule *all, const frame_plan *frame) {
    bool could = false;
    for (size_t i = 0; !could && i < all->device_count; i++) {
        could = may_spread_to(all, i, frame);
    }
    return could && frame->isolation == ISOLATION_NONE;
}

/* Of the flow's frames that could use another seat, the one with the fewest. */
static candidate spreader_of_flow(const schedule *all, const flow_plan *flow) {
    candidate found = {0};
    frame_plan *frame = NULL;
    TAILQ_FOREACH(frame, &flow->seated, in_flow) {
        bool wants = leases_enough_for_another_seat(frame) && frame->isolation == ISOLATION_NONE;
        for (size_t i = 0; wants && i < all->device_count; i++) {
            if ((!found.frame || frame->seats < found.frame->seats) && may_spread_to(all, i, frame)) {
                found = (candidate){frame, i};
            }
        }
    }
    return found;
}

bool seats_comes_before(const frame_plan *a, const frame_plan *b) {
    if (!a->seats != !b->seats) {
        return !a->seats;
    }
    if (a->flow->seats != b->flow->seats) {
        return a->flow->seats < b->flow->seats;
    }
    return room_is_owed_first(a, b);
}

static decision take_seat(schedule *all, candidate chosen, usec now) {
    frame_plan *frame = chosen.frame;
    device_plan *plan = &all->devices[chosen.device];
    unsigned seat = 0;
    while (plan->seats[seat].frame) {
        seat++;
    }
    if (!frame->flow->user->seats) {
        shares_admit(all, frame->flow->user);
    }
    plan->seats[seat] =
        (seat_plan){.frame = frame, .taken_at = now, .number = frame->seats_taken++, .is_loading = plan->is_remote};
    plan->ranks.of_seat[seat] = UINT8_MAX; /* No rank is this, so the worker will be told. */
    queue_note_seat_taken(frame, now);
    frame->model = plan->model;
    frame->served_at = now;
    frame->was_seated = true;
    frame->obstacle = OBSTACLE_NONE;
    queue_drop_reservations(all, frame);
    return (decision){.kind = DECISION_SEAT, .device = chosen.device, .seat = seat};
}

bool seats_decide(schedule *all, usec now, decision *out) {
    candidate best = {0};
    user_plan *user = NULL;
    LIST_FOREACH(user, &all->users, in_schedule) {
        for (const flow_plan *flow = user->flows; flow < user->flows + PRIORITY_COUNT; flow++) {
            candidate next = seats_next_of_flow(all, flow);
            next = next.frame && next.frame->obstacle == OBSTACLE_NONE ? next : spreader_of_flow(all, flow);
            best = next.frame && (!best.frame || seats_comes_before(next.frame, best.frame)) ? next : best;
        }
    }
    if (best.frame) {
        *out = take_seat(all, best, now);
    }
    return best.frame != NULL;
}

void scheduler_vacate(seat_plan *seat, usec now) {
    queue_note_seat_freed(seat->frame, now);
    *seat = (seat_plan){0};
}
