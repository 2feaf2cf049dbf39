/* The sums of some steps of a frame, in memory and as a file. Films of different steps add up to the film of them all,
 * so one kind of file is a worker's share of a frame, a checkpoint, and what a finished job renders on from. */
#pragma once

#include "core/base/file.h"
#include "core/film/spans.h"
#include "core/kernel/noise.h"

/* How a frame that may stop early has gone so far. */
typedef struct {
    uint32_t round_start;   /* The samples at the last decision on which pixels rest. */
    uint32_t end_sample;    /* Unless 0, no pixel gets this sample or any later one. */
    double seconds;         /* Of a device. */
    uint64_t skipped_paths; /* Of its steps. */
} film_course;

typedef struct {
    uint32_t width, height;
    float unit;         /* The scene's film_unit; 0 while nothing has been added. */
    uint32_t is_ragged; /* It also holds an unknown part of further steps: a sound picture, but not one to render on. */
    char model[128];    /* Of the device that traced it. */
    film_course course;
} film_label;

typedef struct held_film held_film;

/* Start from {0} with a label. */
typedef struct {
    film_label label;
    span_list steps;
    film_pixel *pixels; /* NULL until film_allocate. */
    noise_pixel *noise; /* As of the course's last decision; NULL before the first, or with no pixels. */
    span_list rows;     /* Unless it is empty, `pixels` has only these. Such a film can only be written. Tidy. */

    /* Files of up to this size in all stay mapped in place of `pixels`, which saves making a sum that is only resolved.
     * With more, or with noise, the film gets pixels after all. */
    uint64_t bytes_to_hold;
    held_film *held;
} film;

/* Gives it pixels of zero, for its `rows`. */
bool film_allocate(film *self, kiln_error *error);
void film_free(film *self);

bool film_write(const film *self, const char *path, bool durable, kiln_error *error);

/* Adds a file's steps to the film's, leaving those tidy, and its pixels too if the film has any or holds files. Its sum
 * is unchanged on failure. A file that is missing, damaged, of another frame or has steps that the film has is
 * ERROR_NOT_FOUND. Damage to its pixels shows only when they are added. */
bool film_add_file(film *self, const char *path, kiln_error *error);

/* The pixels of a `picture`, which the caller frees. */
float *film_resolve(const film *self, uint32_t channels, kiln_error *error);
