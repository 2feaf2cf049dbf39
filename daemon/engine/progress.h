/* What a job shows of how far it is: from its folder between attempts, and from its seats' reports during one. */
#pragma once

#include "daemon/engine/work.h"

/* Looks at its folder, and notes the number of its next film. */
bool job_find_stored(const service *daemon, job_entry *job, films_purpose purpose, stored_work *stored,
                     kiln_error *error);
void job_show_stored(const service *daemon, job_entry *job, stored_work *stored);
/* Does both. */
void job_show_stored_progress(const service *daemon, job_entry *job);
/* How far it is along its line. */
uint64_t job_line_paths_done(const job_entry *job);
/* Since it last joined the line. */
bool job_samples_were_raised(const job_entry *job);
/* After that. */
void job_rescale_progress(job_entry *job);

/* The scheduler has given it a seat on this worker, */
void job_seated(service *daemon, job_entry *job, const worker *place);
/* and the worker has loaded it. */
void job_loaded(service *daemon, job_entry *job, const worker *place);
void job_note_progress(service *daemon, job_entry *job, const progress_report *progress);
/* Those of its import. */
void job_show_warnings(job_entry *job);
