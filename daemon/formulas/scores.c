#include "daemon/formulas/parts.h"
#include "daemon/queue/state.h"

#include <math.h>

bool service_read_scores(const service *daemon, const job_snapshot *job, arena *memory, job_scores *out,
                         kiln_error *error) {
    sheet total = {0};
    *out = (job_scores){0};
    bool ok = !job_state_has_ended(job->state) ||
              parts_gather(daemon->root.text, &job->id, PARTS_OF_SCORES, PARTS_TO_SHOW, &total, error);
    if (ok && total.values) {
        double *values = arena_alloc(memory, total.label.step_count, sizeof *values);
        for (size_t i = 0; values && i < total.label.step_count; i++) {
            values[i] = total.has[i] ? ((const double *)total.values)[i] : NAN;
        }
        *out = (job_scores){values, total.label.step_count};
        ok = values || error_no_memory(error);
    }
    sheet_free(&total);
    return ok;
}
