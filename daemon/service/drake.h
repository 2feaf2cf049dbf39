/* The service's calls for Drake's protocol. Each waits for a converter. */
#pragma once

#include "core/drake/drake.h"
#include "daemon/service.h"

/* Set `request`, and leave the rest as 0. */
typedef struct {
    drake_request request;
    job_receipt receipt;
    digest labels; /* A stored file, which the upload of the scene holds. */
} drake_job;

/* `how` says how the job is run. Its `files` is the scene, and must outlive the call below. */
bool service_drake_submit(service *daemon, const caller *who, const job_request *how, drake_job *job,
                          kiln_error *error);

/* The depth or label image of a job that is done, for the caller to free. */
char *service_drake_answer(service *daemon, const caller *who, const drake_job *job, size_t *size, kiln_error *error);
