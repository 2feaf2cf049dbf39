#include "daemon/formulas/parts.h"
#include "daemon/queue/state.h"

#include <math.h>

bool service_read_scores(const service *daemon, const job_snapshot *job, arena *memory, job_scores *out,
                         kiln_error *error) {
    sheet total = {0};
    *out = (job_scores){0};
    bool ok = !job_state_has_ended(job->state) ||
              parts_gather(daemon->root.text, &job->id, PARTS_OF_SCORES, true, &total, error);
    if (ok && total.values) {
        out->count = total.label.step_count;
        out->values = arena_alloc(memory, out->count, sizeof *out->values);
        ok = out->values || error_no_memory(error);
    }
    for (size_t i = 0; ok && i < out->count; i++) {
        out->values[i] = total.has[i] ? ((const double *)total.values)[i] : NAN;
    }
    sheet_free(&total);
    return ok;
}
