/* What the scheduler's files ask of each other. */
#pragma once

#include "daemon/scheduler/scheduler.h"

/* Moves the frame between its flow's lists, and keeps the counts of seats. */
void queue_note_seat_taken(frame_plan *frame, usec now);
void queue_note_seat_freed(frame_plan *frame, usec now);
void queue_drop_reservations(schedule *all, const frame_plan *frame);
void pace_add(pace_meter *pace, double paths, usec now);

/* Each of these makes one decision, or returns false. */
bool seats_decide(schedule *all, usec now, decision *out);
bool leases_decide(schedule *all, unsigned leases_held, decision *out);

typedef struct {
    frame_plan *frame; /* NULL if there is none. */
    size_t device;
} candidate;

/* The flow's first frame that has a seat to take, or else its first that lacks only room. Smaller ones do not overtake
 * that one on the devices that it waits for, though they may pass a suspect. */
candidate seats_next_of_flow(const schedule *all, const flow_plan *flow);
/* Frames that wait come before the spreading of those that run; then flows with few seats, and those owed room. */
bool seats_comes_before(const frame_plan *a, const frame_plan *b);
/* Whether a seated frame would get another seat if it had the work for one. */
bool seats_could_spread(const schedule *all, const frame_plan *frame);
bool seats_may_share(const frame_plan *a, const frame_plan *b);
uint64_t seats_bytes_alone(const device_plan *plan, const frame_plan *frame);

bool room_is_owed_first(const frame_plan *a, const frame_plan *b);
/* Whether the device is reserved for a frame that this one may not pass. */
bool room_is_kept_from(const device_plan *plan, const frame_plan *frame);
/* Marks seats as leaving, where a device is not usable or a frame has waited long enough for room. */
void room_make_way(schedule *all, usec now);

bool leases_wanted(const frame_plan *frame);
/* Whether enough is left to repay another seat, which costs a scene load and a merge. */
bool leases_enough_for_another_seat(const frame_plan *frame);

/* For a frame that has no bands and no untaken steps yet. */
bool bands_begin(frame_plan *frame, const span_list *traced, kiln_error *error);
/* These three are for a frame that has untaken steps. */
bool bands_have_work_for(const seat_plan *seat);
bool bands_can_spread(const frame_plan *frame);
/* The seat's `leases` already counts it. */
film_band bands_lease(seat_plan *seat, double wanted_steps);
void bands_lease_done(seat_plan *seat, uint64_t paths, double seconds);

/* The user is about to take a first seat. */
void shares_admit(const schedule *all, user_plan *user);
/* True if the device's ranks have changed. */
bool shares_rank(device_plan *plan);
