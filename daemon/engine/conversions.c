#include "daemon/engine/conversions.h"

#include "core/denoise/denoise.h"
#include "daemon/engine/chores.h"
#include "daemon/engine/devices.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/engine/faults.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/queue/changes.h"
#include "daemon/queue/jobs.h"

enum {
    TIME_LIMIT_MINUTES = 10
};
#define TIME_LIMIT (USEC_PER_SECOND * 60 * TIME_LIMIT_MINUTES)

typedef enum {
    OUTCOME_DONE,
    OUTCOME_FAILED,
    OUTCOME_SHORT, /* Of memory, so it is started again with more. */
    OUTCOME_LOST,  /* The process died, which may not be the job's fault. */
} outcome;

static void settle_import(service *daemon, converter *self, outcome result, kiln_error *error) {
    job_entry *job = self->job;
    job->run.importer = NULL;
    if (result == OUTCOME_DONE && !scene_cache_admit(&daemon->cache, self->scene, error)) {
        error->code = ERROR_SYSTEM;
        result = OUTCOME_FAILED;
    }
    if (result != OUTCOME_DONE) {
        scene_cache_discard(&daemon->cache, self->scene);
    }
    scene_cache_release(&daemon->cache, self->scene);
    if (!job_is_queued(job) || job->run.cancelled) {
        return;
    }
    job->record.shown.stats.load_seconds += usec_to_seconds(clock_steady() - self->began);
    kiln_error verdict;
    bool is_judged = result == OUTCOME_FAILED || result == OUTCOME_LOST;
    if (is_judged && (result == OUTCOME_LOST ? faults_judge_loss(job, error, &verdict)
                                             : faults_judge(daemon, job, error, NULL, &verdict))) {
        job_fail(daemon, job, &verdict);
    }
}

static void settle_picture(service *daemon, const converter *self, outcome result, const kiln_error *error) {
    job_entry *job = self->job;
    const kiln_error *failure = result == OUTCOME_DONE ? NULL : error;
    kiln_error verdict;
    job->run.painter = NULL;
    if (result == OUTCOME_DONE && self->task == CONVERT_MERGE) {
        job->run.paint_level = 0; /* What follows works from the picture, which is smaller. */
    }
    if (result == OUTCOME_SHORT) {
        job->run.preview_width = 0;
    } else if (self->task == CONVERT_PREVIEW) {
        chores_note_preview(daemon, job, failure);
    } else if (self->task == CONVERT_RESULT || (!job->run.merging && failure)) {
        chores_note_result(daemon, job, failure);
    } else if (!job->run.merging) {
        job->run.merged_late = true; /* The next chore finds the result or makes it. */
    } else if (result != OUTCOME_LOST) {
        job_merged(daemon, job, failure);
    } else if (faults_judge_loss(job, error, &verdict)) {
        job_fail(daemon, job, &verdict);
    }
}

/* False if it can have no more. A crash is only a hint of a shortage, so it does not claim all while others run. */
static bool raise_allowance(const service *daemon, const converter *self, bool crashed) {
    uint64_t total = devices_host_bytes(daemon);
    unsigned *level = self->task == CONVERT_IMPORT ? &self->job->run.import_level : &self->job->run.paint_level;
    unsigned earlier = *level;
    unsigned levels = ALLOWANCE_LEVELS - (crashed && daemon->engine.allowances.granted_bytes > 0);
    while (*level + 1 < levels && allowance_bytes(total, *level) <= self->memory_bytes) {
        ++*level;
    }
    return *level > earlier;
}

static void settle(service *daemon, converter *self, outcome result, kiln_error *error) {
    job_entry *job = self->job;
    /* A crash may come of a shortage too. One in an import or a merge still counts against the job. */
    bool is_short = result == OUTCOME_FAILED && error->code == ERROR_NO_MEMORY;
    if ((is_short || result == OUTCOME_LOST) && raise_allowance(daemon, self, !is_short) &&
        (is_short || (self->task != CONVERT_IMPORT && !job->run.merging))) {
        result = OUTCOME_SHORT;
    }
    if (self->task == CONVERT_IMPORT) {
        settle_import(daemon, self, result, error);
    } else {
        settle_picture(daemon, self, result, error);
    }
    self->job = NULL;
    jobs_release(daemon, job);
    dispatcher_wake(daemon);
}

/* A flow that has some of the pool leaves at least as many free, so one person's batch never holds up another's job. */
static converter *find_free(converter *pool, size_t size, const job_entry *job) {
    converter *found = NULL;
    size_t free_count = 0;
    size_t own = 0;
    for (converter *each = pool; each < pool + size; each++) {
        found = each->process.pid ? found : each;
        free_count += !each->process.pid;
        own += each->job && each->job->record.shown.priority == job->record.shown.priority &&
               strcmp(each->job->record.shown.owner, job->record.shown.owner) == 0;
    }
    return free_count > own ? found : NULL;
}

/* A free converter with an allowance of this level, or NULL. */
static converter *take(service *daemon, converter *pool, size_t size, const job_entry *job, unsigned level) {
    uint64_t total = devices_host_bytes(daemon);
    converter *self = find_free(pool, size, job);
    uint64_t bytes = self ? allowance_take(&daemon->engine.allowances, total, level, job) : 0;
    if (!bytes) {
        return NULL;
    }
    *self = (converter){.memory_bytes = bytes};
    return self;
}

static void start(service *daemon, converter *self, job_entry *job, convert_order order) {
    self->job = job;
    self->task = order.task;
    self->scene = job->run.scene;
    self->began = clock_steady();
    job->holds++;
    order.source = job_recipe(job);
    order.view = job->view;
    order.scene = job->scene_key;
    order.memory_bytes = self->memory_bytes;
    order.max_seconds = job->record.max_seconds;
    order.threads = daemon->engine.settings.cpu_threads;
    kiln_error error;
    if (nursery_take(&daemon->engine.nursery, daemon->root.text, &self->process, &error)) {
        child_send(&self->process, &(message){.kind = ORDER_CONVERT, .convert = order});
    } else {
        allowance_return(&daemon->engine.allowances, self->memory_bytes);
        error.code = ERROR_SYSTEM;
        settle(daemon, self, OUTCOME_FAILED, &error);
    }
}

void conversions_import(service *daemon, job_entry *job) {
    job->run.importer = take(daemon, daemon->engine.converters, IMPORTERS, job, job->run.import_level);
    if (job->run.importer) {
        job->run.scene->state = SCENE_IMPORTING;
        job->run.scene->holds++;
        start(daemon, job->run.importer, job,
              (convert_order){.task = CONVERT_IMPORT, .with_bvh = daemon->engine.with_bvh});
    }
}

void conversions_paint(service *daemon, job_entry *job, convert_order order) {
    unsigned *level = &job->run.paint_level;
    kiln_error ignored;
    while (order.denoises && *level + 1 < ALLOWANCE_LEVELS &&
           !denoise_check(&job->view.render, allowance_bytes(devices_host_bytes(daemon), *level), &ignored)) {
        ++*level;
    }
    job->run.painter = take(daemon, daemon->engine.converters + IMPORTERS, PAINTERS, job, *level);
    if (job->run.painter) {
        job->run.preview_width = order.preview_width;
        start(daemon, job->run.painter, job, order);
    }
}

void conversions_read(service *daemon, converter *self) {
    message report;
    if (!child_receive(&self->process, &report) || !self->job) {
        return;
    }
    if (report.kind == REPORT_PROGRESS) {
        job_painted(daemon, self->job, report.progress.device_seconds);
    } else if (report.kind == REPORT_DONE || report.kind == REPORT_FAILED) {
        settle(daemon, self, report.kind == REPORT_DONE ? OUTCOME_DONE : OUTCOME_FAILED, &report.error);
    } else {
        child_kill(&self->process);
    }
}

void conversions_tend(service *daemon, converter *self) {
    if (self->process.connected && clock_steady() >= self->began + TIME_LIMIT) {
        self->timed_out = true;
        child_kill(&self->process);
    }
    kiln_error error;
    if (!child_reap(&self->process, NULL, &error)) {
        return;
    }
    allowance_return(&daemon->engine.allowances, self->memory_bytes);
    if (!self->job) {
        return;
    }
    const char *task = self->task == CONVERT_IMPORT ? "importing the scene" : "making the picture";
    if (self->timed_out) {
        error_set(&error, ERROR_TOO_LARGE, "%s took more than %d minutes", task, TIME_LIMIT_MINUTES);
    } else {
        error_prefix(&error, "the process for %s crashed or ran out of memory", task);
    }
    settle(daemon, self, self->timed_out ? OUTCOME_FAILED : OUTCOME_LOST, &error);
}

usec conversions_deadline(const converter *self) {
    if (!self->process.pid) {
        return USEC_NEVER;
    }
    return self->process.connected ? self->began + TIME_LIMIT : clock_steady() + REAP_INTERVAL;
}
