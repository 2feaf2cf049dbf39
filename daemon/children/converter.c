/* A converter does one piece of CPU work on a job's files and exits, so whatever a bad file does, it fails one job. */
#include "daemon/children/converter.h"

#include "core/base/parallel.h"
#include "core/flatten/model_info.h"
#include "core/formulas/images.h"
#include "core/import/archive.h"
#include "daemon/children/drake_errands.h"
#include "daemon/children/parent.h"
#include "daemon/children/roles.h"
#include "daemon/formulas/kinds.h"
#include "daemon/store/folder.h"
#include "daemon/store/scene_cache.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

static void lower_limit(int resource, rlim_t most) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > most) {
        limit.rlim_cur = most;
        (void)setrlimit(resource, &limit);
    }
}

/* If memory runs out all the same, the kernel ends it before the daemon. */
static void limit_memory(uint64_t bytes) {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* Their shadow memory alone is past any limit. */
    lower_limit(RLIMIT_DATA, bytes);
#else
    (void)bytes;
#endif
    lower_limit(RLIMIT_CORE, 0);
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        (void)fputs("1000", score);
        (void)fclose(score);
    }
}

static const converter_work *work_of(const convert_order *order) {
    static const converter_work *const works[JOB_KIND_COUNT] = {
        [KIND_SCENE] = &SCENE_CONVERTER,           [KIND_BATCH] = &SCENE_CONVERTER,
        [KIND_FORMULA] = &FORMULA_CONVERTER,       [KIND_SCORES] = &SCORES_CONVERTER,
        [KIND_POPULATION] = &POPULATION_CONVERTER,
    };
    return works[job_kind_of(&order->view)];
}

static bool import_scene(const char *root, const convert_order *order, kiln_error *error) {
    file_path folder = path_in_scene(root, &order->scene, "");
    error_list warnings = {0};
    job_document *document = recipe_load(root, &order->source, error);
    bool ok = document && folder_make(folder.text, error) &&
              work_of(order)->import(root, order, document, folder.text, &warnings, error);
    document_free(document);
    return ok && scene_cache_complete(root, &order->scene, &warnings, error);
}

static bool send_name(void *context, const char *name, kiln_error *error) {
    (void)context;
    (void)error;
    parent_send_piece(true, name, strlen(name));
    return true;
}

static bool send_contents(void *context, const void *data, size_t size, kiln_error *error) {
    (void)context;
    (void)error;
    parent_send_piece(false, data, size);
    return true;
}

static bool describe_model(byte_span file, kiln_error *error) {
    char *text = model_info(file, error);
    bool ok = text && send_contents(NULL, text, strlen(text), error);
    free(text);
    return ok;
}

static bool measure_image(byte_span file, kiln_error *error) {
    image_size size;
    return formula_image_measure(file, &size, error) && send_contents(NULL, &size, sizeof size, error);
}

static bool run_errand(const char *root, const convert_order *order, byte_span file, kiln_error *error) {
    static const file_sink parent = {send_name, send_contents, NULL};
    switch (order->task) {
    case CONVERT_UNPACK:
        return archive_unpack(file, &parent, error);
    case CONVERT_MEASURE:
        return measure_image(file, error);
    case CONVERT_DRAKE_SCENE:
        return drake_write_job(file, &order->drake, &parent, error);
    case CONVERT_DRAKE_IMAGE:
        return drake_errand_image(root, order, file, &(byte_sink){send_contents, NULL}, error);
    default:
        return describe_model(file, error);
    }
}

static bool read_for_request(const char *root, const convert_order *order, kiln_error *error) {
    byte_span file = {0};
    bool ok = file_map(path_of_file(root, &order->file).text, &file, error) && run_errand(root, order, file, error);
    file_unmap(&file);
    return ok;
}

static bool convert(const char *root, const convert_order *order, kiln_error *error) {
    switch (order->task) {
    case CONVERT_IMPORT:
        return import_scene(root, order, error);
    case CONVERT_UNPACK:
    case CONVERT_DESCRIBE:
    case CONVERT_DRAKE_SCENE:
    case CONVERT_DRAKE_IMAGE:
    case CONVERT_MEASURE:
        return read_for_request(root, order, error);
    default:
        return work_of(order)->paint(root, order, error);
    }
}

int converter_run(const char *root) {
    message received;
    if (!parent_receive(&received)) {
        return 1;
    }
    const convert_order *order = &received.convert;
    limit_memory(order->memory_bytes);
    parallel_limit_cores(order->threads);
    message report = {0};
    report.kind = convert(root, order, &report.error) ? REPORT_DONE : REPORT_FAILED;
    if (report.kind == REPORT_FAILED && errno == ENOMEM && report.error.code != ERROR_NO_MEMORY) {
        report.error.code = ERROR_NO_MEMORY; /* A library may blame its input for an allocation that failed. */
        error_prefix(&report.error, "out of memory, which may be the cause of this");
    }
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check(); /* The daemon may kill it as soon as it has the report. */
#endif
    parent_send(&report);
    return 0;
}
