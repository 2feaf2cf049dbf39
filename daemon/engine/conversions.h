/* The converters, from the dispatcher's side: one process for each import or picture. */
#pragma once

#include "daemon/engine/engine.h"

/* These start a converter for the job if one is free, with the memory for it. If that fails, the job may be gone on
 * return. */
void conversions_import(service *daemon, job_entry *job);
/* It fills in the order's source, view, scene and limits. */
void conversions_paint(service *daemon, job_entry *job, convert_order order);

void conversions_read(service *daemon, converter *self);
/* Reaps the process, or kills it if its time is up. */
void conversions_tend(service *daemon, converter *self);
/* When to tend it next, on the steady clock. */
usec conversions_deadline(const converter *self);
