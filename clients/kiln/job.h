/* A job on the server, as kiln last saw it. */
#pragma once

#include "clients/kiln/http.h"

/* Start from {.link = link}. */
typedef struct {
    connection *link;
    char id[40];
    reply latest;
    bool may_be_lost; /* It is transient, so a restart of the daemon sets `is_lost` rather than failing. */
    bool is_lost;
} remote_job;

/* Takes the id from `latest`, and refuses one that is not safe in a URL or a file's name. */
bool job_adopt(remote_job *job);
/* By its id, or by the start of it. */
bool job_find(remote_job *job, const char *id);
typedef enum {
    WAIT_NOT,
    WAIT_BRIEFLY,
    WAIT_FOR_END, /* Or for a moment, if there is a progress bar. */
} job_wait;

/* Asks for its state, and draws that. */
bool job_refresh(remote_job *job, job_wait wait);
bool job_await_end(remote_job *job);
/* Posts "cancel", "pause" or "resume". */
bool job_act(remote_job *job, const char *action);

bool job_is(const remote_job *job, const char *state);
bool job_has_ended(const remote_job *job);
/* Prints its warnings and, with --json, the job. Fails if it has failed or, unless that is allowed, been cancelled. */
bool job_report(const remote_job *job, bool may_be_cancelled);

typedef struct {
    char text[32];
} duration;

duration duration_of(double seconds);
