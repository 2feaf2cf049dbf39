/* What submitting an expression job takes beyond reading its document. Call these without the lock. */
#pragma once

#include "daemon/queue/submission.h"

/* Tells a bound document which inputs are grey, and gives it the size of its target or first input. The size joins the
 * submission's overrides, so that reading the job again needs no image. Neither call changes a job with a scene. */
bool formulas_take_images(submission *sent, error_list *errors);
/* Compiles the formulas, and leaves their tapes in a file that the job holds while it is in memory. Its
 * size joins the job's `bytes`. */
bool formulas_take_tapes(const submission *sent, job_entry *job, error_list *errors);
