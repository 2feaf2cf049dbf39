/* What each device can offer: whether it is wanted, and how much memory it has. */
#pragma once

#include "daemon/engine/engine.h"

/* Reads which were drained. */
void devices_restore(service *daemon);
/* Whether the worker should have no process: drained, giving way to another program, or started with old settings. */
bool devices_wanted_off(const service *daemon, const worker *self);
/* Tells the scheduler how the device stands. */
void devices_update_plan(const service *daemon, worker *self);
/* A seat found too little memory, and this much free. */
void devices_note_shortage(worker *self, const frame_plan *frame, uint64_t free_bytes);
/* What the CPU workers may hold together, and what the converters may take together. */
uint64_t devices_host_bytes(const service *daemon);

/* ERROR_TOO_LARGE if none of the frame's devices could hold it even when empty. */
bool devices_check_fits(const service *daemon, const frame_plan *frame, kiln_error *error);
/* What the smallest such device offers; UINT64_MAX if none has told its size yet. */
uint64_t devices_least_capacity(const service *daemon, device_mask mask, device_kind kind);
