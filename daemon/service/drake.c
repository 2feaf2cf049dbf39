#include "daemon/service/drake.h"

#include "daemon/queue/errand.h"
#include "daemon/store/upload.h"

#include <stdlib.h>
#include <string.h>

/* Sorts what a converter sends. What is not one of the job's files must stay out of them, or it would be part of the
 * scene cache's key. */
typedef struct {
    upload *job_files, *other_files;
    upload *present; /* NULL while the bytes go to memory. */
    FILE *memory;
} sorter;

static bool begin_sorted(void *context, const char *name, kiln_error *error) {
    sorter *self = context;
    self->present = strcmp(name, DRAKE_LABELS_FILE) == 0 ? self->other_files : self->job_files;
    self->present = strcmp(name, DRAKE_JOB_FILE) == 0 ? NULL : self->present;
    return !self->present || upload_begin_file(self->present, name, error);
}

static bool write_sorted(void *context, const void *data, size_t size, kiln_error *error) {
    sorter *self = context;
    return self->present ? upload_write(self->present, data, size, error)
                         : fwrite(data, 1, size, self->memory) == size || error_no_memory(error);
}

/* Returns what went to memory. */
static char *run_sorted(service *daemon, const caller *who, convert_order order, sorter files, size_t *size,
                        kiln_error *error) {
    char *bytes = NULL;
    files.memory = open_memstream(&bytes, size);
    if (!files.memory) {
        error_no_memory(error);
        return NULL;
    }
    bool ok = errand_run(daemon, who, order, &(file_sink){begin_sorted, write_sorted, &files}, error);
    if (((fclose(files.memory) == 0 && bytes) || error_no_memory(error)) && ok) {
        return bytes;
    }
    free(bytes);
    return NULL;
}

static bool finish_last(upload *files, digest *out, kiln_error *error) {
    const sent_file *sent = NULL;
    size_t count = 0;
    if (!upload_finish(files, &sent, &count, error)) {
        return false;
    }
    *out = sent[count - 1].sha256;
    return true;
}

bool service_drake_submit(service *daemon, const caller *who, const job_request *how, drake_job *job,
                          kiln_error *error) {
    convert_order order = {.task = CONVERT_DRAKE_SCENE, .drake = job->request};
    job_request request = *how;
    if (!finish_last(how->files, &order.file, error) || !(request.files = service_upload(daemon, who, error))) {
        return false;
    }
    const sorter files = {.job_files = request.files, .other_files = how->files};
    char *text = run_sorted(daemon, who, order, files, &request.document.size, error);
    request.document.data = (const uint8_t *)text;
    error_list errors = {0};
    bool ok = (text || error_prefix(error, "the scene")) && finish_last(how->files, &job->labels, error);
    if (ok && !(ok = service_submit(daemon, who, &request, &job->receipt, &errors))) {
        *error = errors.items[0];
    }
    free(text);
    upload_free(request.files);
    return ok;
}

char *service_drake_answer(service *daemon, const caller *who, const drake_job *job, size_t *size, kiln_error *error) {
    const convert_order order = {
        .task = CONVERT_DRAKE_IMAGE, .drake = job->request, .file = job->labels, .target.job = job->receipt.id};
    return run_sorted(daemon, who, order, (sorter){0}, size, error);
}
