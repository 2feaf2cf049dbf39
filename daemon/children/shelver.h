/* Puts a seat's frames on the job's shelf while the device goes on: some threads encode and write a frame each, and
 * another syncs what has been written, in groups, and reports it. Call these on the seat's thread. */
#pragma once

#include "core/film/results.h"
#include "daemon/children/seat.h"

typedef struct shelver shelver;

typedef struct {
    uint32_t number;
    render_settings render;
    frame_results results; /* As an earlier frame left it, so that its memory serves again. */
    uint64_t part;         /* Unless 0, the stored part that the frame makes needless. */
} shelved_frame;

/* `frame_bytes` is the size of the largest frame's pictures, which decides how many are in hand at once. */
shelver *shelver_open(seat_job *job, uint64_t frame_bytes, kiln_error *error);
/* Slow work on a frame's pictures, before they are encoded and on that thread. */
typedef bool frame_finisher(void *context, shelved_frame *frame, kiln_error *error);
/* Call it before the first frame. Few frames are then in hand, so that a stop or a crash wastes little. */
void shelver_finish_with(shelver *self, frame_finisher *finish, void *context);
/* A frame to fill in, or NULL if an earlier one could not be stored. If it must wait, it passes the seat's turn. */
shelved_frame *shelver_take(shelver *self, kiln_error *error);
/* Hands in the frame that was last taken. One that is not handed in is given by the next shelver_take again. */
void shelver_put(shelver *self, shelved_frame *frame);
/* Waits until all that was handed in is done. If any is not, the seat fails: the next attempt renders those again. */
void shelver_deliver(shelver *self);
/* Also waits for them. Takes NULL. */
void shelver_close(shelver *self);
