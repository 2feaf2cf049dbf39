/* The engine's account of a job whose frames go on a shelf: which are done, and what they take on disk. */
#pragma once

#include "daemon/engine/work.h"

/* Takes over the frames of a survey. */
void shelved_note_survey(const service *daemon, job_entry *job, stored_work *stored);
/* A seat has made frames done. */
void shelved_note_report(service *daemon, job_entry *job, const shelf_report *report);
/* ERROR_NO_SPACE if the job has outgrown what its owner may have, or the disk has only its reserve left. */
bool shelved_check_room(service *daemon, job_entry *job, kiln_error *error);

static inline bool shelved_is_complete(const job_entry *job) {
    return job->record.shown.frames_done == job->record.shown.frames;
}
