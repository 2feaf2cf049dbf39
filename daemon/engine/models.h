/* The models of device. Another model gives other bits, so a job that has begun stays on its own. */
#pragma once

#include "daemon/engine/engine.h"

/* The worker has told its model. */
void models_note(service *daemon, worker *self);
/* Gives the engine's copy of this model's name, or NULL if none of the devices is of it. False until that is known. */
bool models_find(const service *daemon, device_mask mask, const char *name, const char **model);

/* These take the engine's copy. */
device_kind models_kind_of(const service *daemon, const char *model);
bool models_include(const service *daemon, device_mask mask, const char *model);
