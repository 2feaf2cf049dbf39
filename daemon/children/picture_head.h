/* The files of a frame that one seat traces for a caller who waits. Its rows are finished in parts from the top, and
 * threads write the NPY and any PNG behind them. The seat reports how far the NPY has come, so that it can be sent
 * meanwhile too. */
#pragma once

#include "core/base/background.h"
#include "core/film/row_gate.h"
#include "daemon/children/tracing.h"

typedef struct {
    background writer; /* Owns the rest while it runs. */
    file_draft draft;
    kiln_error failure;
} head_file;

/* Start from {0}. */
typedef struct {
    const seat_job *job; /* NULL unless the files are begun. */
    picture image;       /* The render's. */
    row_gate gate;
    head_file npy, png;
} picture_head;

/* Where to stop in the frame's last lease, to hand over the rows above. Nowhere, if that does not pay. */
row_stops picture_head_stops(const begin_order *order, step_span lease);
/* This many rows have all their samples. A failure only leaves the files unbegun. */
void picture_head_extend(picture_head *self, const seat_job *job, device_render *render, uint32_t rows);
/* For begun files. Adds the other rows, and does all that stored_results_put_color would. */
bool picture_head_finish(picture_head *self, device_render *render, kiln_error *error);
/* Removes files that were not finished. Call it before the render is resolved in any other way. */
void picture_head_close(picture_head *self);
