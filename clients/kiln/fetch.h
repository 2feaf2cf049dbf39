/* Follows a job to its end and saves its results. A folder fills while a batch renders. */
#pragma once

#include "clients/kiln/job.h"
#include "clients/kiln/output.h"

/* `source` is what an unnamed output is called after. It saves nothing of a job that fails, or with `needs_whole` of
 * one that is cancelled, beyond the frames that were finished; job_report then tells of it. */
bool fetch_results(remote_job *job, output *plan, const char *source, bool needs_whole);
