/* The films in a job's folder, N.film, which together are all that it has safely traced.
 *
 * A film that takes over others has a higher number than they do. So if a crash leaves them beside it, they are known
 * by having steps that it has too. */
#pragma once

#include "core/film/film.h"
#include "daemon/job.h"

typedef enum {
    FILMS_TO_RENDER_ON, /* Removes the films that are no use for that. Nothing else may be writing any. */
    FILMS_TO_LOOK_AT,   /* Removes none, and takes ragged ones too. */
} films_purpose;

/* Adds them up in `total`: their steps, and their pixels if it has any. `next_number` is above all of theirs. */
bool films_gather(const char *root, const job_id *job, films_purpose purpose, film *total, uint32_t *next_number,
                  kiln_error *error);
/* The same with pixels or held files, for a total that must come to this many steps. If it does not, that is
 * ERROR_NOT_FOUND. */
bool films_inherit(const char *root, const job_id *job, uint64_t steps, film *total, uint32_t *next_number,
                   kiln_error *error);
/* Joining a finished job's films would make it wait for seconds if its frame is very large. Then it keeps them apart if
 * they have at most this many bytes, which is 0 for other frames. */
uint64_t films_most_apart(uint32_t width, uint32_t height);
/* Also true if the folder cannot be read just now. */
bool films_may_exist(const char *root, const job_id *job);
/* Removes those with numbers below this. */
void films_remove(const char *root, const job_id *job, uint32_t end_number);
