/* A frame's results as files: storing those of a single frame, and making others from what any job has stored. */
#pragma once

#include "core/film/results.h"
#include "daemon/children/protocol.h"

/* Stores a picture as a single frame's colour, for workers and converters. */
bool stored_results_put_color(const char *root, const picture_target *target, const render_settings *render,
                              const picture *image, kiln_error *error);
/* Its first step for an NPY: removing the formats of fewer samples that a job has if it has rendered on. */
void stored_results_drop_made(const char *root, const job_id *job);
/* The other passes of a single frame, and its facts. */
bool stored_results_put_data(const char *root, const picture_target *target, const render_settings *render,
                             const frame_results *results, kiln_error *error);

/* Writes the order's key to its path_of_result, from these pictures, */
bool stored_results_make(const char *root, const convert_order *order, const frame_results *results,
                         const render_settings *render, kiln_error *error);
/* or from the stored ones. */
bool stored_results_convert(const char *root, const convert_order *order, kiln_error *error);
