/* A film that a seat traces into and stores now and then, for a single frame and for each frame of a batch. */
#pragma once

#include "daemon/children/checkpoint.h"
#include "daemon/children/seat.h"
#include "daemon/store/folder.h"

enum {
    MOST_ROW_STOPS = 7
};

typedef struct {
    uint32_t rows[MOST_ROW_STOPS]; /* Rising. */
    size_t count;
} row_stops;

/* Start from {0}. */
typedef struct {
    device_render *render;
    film traced;      /* The label, steps and rows of the film on the device. */
    bool stops_early; /* Then no tile may run ahead of another, so its work is not cut into tiles. */
    row_stops stops;  /* The rows above each get all of the next steps before the others do, */
    void (*on_stop)(seat_job *job, uint32_t rows); /* and then this is called. */
    checkpoint saved;
    usec checkpoint_wait, checkpoint_due;
} tracing;

wanted_scene tracing_wanted_scene(const begin_order *order);
/* Checks that the device has room for the job, and then sets `scene` unless an earlier call has. */
bool tracing_use_scene(seat_job *job, loaded_scene **scene, kiln_error *error);

/* For a render that has just begun on this scene. It also starts the wait for the first checkpoint. */
void tracing_label(tracing *self, const seat_job *job, const device_scene *scene, const render_settings *settings);
/* Goes on from a stored film, with its pixels. */
bool tracing_inherit(tracing *self, const film *earlier, kiln_error *error);
/* If the seat is cut, the film is left ragged. */
bool tracing_add(tracing *self, seat_job *job, step_span steps, kiln_error *error);

/* If it is, no write is under way. */
bool tracing_checkpoint_is_due(tracing *self, const seat_job *job);
/* A checkpoint that fails costs nothing unless there is a crash too, so the job goes on. */
void tracing_checkpoint(tracing *self, const seat_job *job);
/* Waits for any checkpoint, however it goes. */
void tracing_settle(tracing *self);

/* Writes the preview, and reports it. */
void tracing_preview(const tracing *self, const seat_job *job, const render_settings *settings, uint32_t width);
/* Leaves it ready for another render. */
void tracing_clear(tracing *self);
