/* Stores a seat's film. A thread writes a copy of it, so the device need not wait for the disk. */
#pragma once

#include "core/base/background.h"
#include "daemon/children/protocol.h"

/* Start from {0} with the first two set. */
typedef struct {
    bool (*store)(const void *context, const film *copy, bool durable, kiln_error *error); /* On that thread. */
    const void *context;
    film copy;
    bool durable;
    background writer;
    kiln_error error;      /* Of the last write. */
    uint64_t stored_steps; /* In the film file that stands, which may be of an earlier seat. */
} checkpoint;

/* Begins to store the render's pixels with the label, steps and rows of `traced`. No write may be under way. */
bool checkpoint_begin(checkpoint *self, device_render *render, const film *traced, bool durable, kiln_error *error);
/* False while a write is under way. */
bool checkpoint_poll(checkpoint *self);
/* Waits for any write, and tells how the last one went. */
bool checkpoint_await(checkpoint *self, kiln_error *error);
