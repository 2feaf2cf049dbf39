#include "daemon/engine/work.h"

#include "daemon/formulas/kinds.h"

const job_work *job_work_of(const job_view *view) {
    static const job_work *const works[JOB_KIND_COUNT] = {
        [KIND_SCENE] = &SCENE_WORK,   [KIND_BATCH] = &BATCH_WORK,           [KIND_FORMULA] = &FORMULA_WORK,
        [KIND_SCORES] = &SCORES_WORK, [KIND_POPULATION] = &POPULATION_WORK,
    };
    return works[job_kind_of(view)];
}

void stored_work_free(stored_work *stored) {
    span_list_free(&stored->steps);
    span_list_free(&stored->frames);
}
