/* The NPY of a frame that one seat traces for a caller who waits. Its first rows are finished early, and are written
 * while the rest are traced. The seat reports how far the file has come, so that it can be sent meanwhile too. */
#pragma once

#include "core/base/background.h"
#include "daemon/children/tracing.h"

/* Start from {0}. */
typedef struct {
    const seat_job *job; /* NULL unless the file is begun. */
    file_draft draft;
    uint32_t rows;  /* That it has been given. */
    uint64_t bytes; /* That it has. */
    byte_span pending;
    background writer;
    kiln_error failure;
} picture_head;

/* Where to stop in the frame's last lease, to hand over the rows above. Nowhere, if that does not pay. */
row_stops picture_head_stops(const begin_order *order, step_span lease);
/* This many rows have all their samples. A failure only leaves the file unsound. */
void picture_head_extend(picture_head *self, const seat_job *job, device_render *render, uint32_t rows);
/* Call it before the render is resolved again. False unless the file is begun and sound. */
bool picture_head_await(picture_head *self);
/* Adds the other rows, and does all that picture_store would. */
bool picture_head_finish(picture_head *self, device_render *render, kiln_error *error);
/* Removes a file that was not finished. */
void picture_head_close(picture_head *self);
