#include "daemon/formulas/parts.h"

#include "daemon/children/stored_results.h"
#include "daemon/store/folder.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const char *const ENDINGS[] = {[PARTS_OF_ROWS] = ".rows", [PARTS_OF_SCORES] = ".scores"};

static bool is_part(const char *name, parts_kind kind) {
    return strcmp(name + strspn(name, "0123456789"), ENDINGS[kind]) == 0;
}

bool parts_write(const char *root, const picture_target *target, parts_kind kind, const sheet *source,
                 const span_list *steps, kiln_error *error) {
    char name[48];
    (void)snprintf(name, sizeof name, "%" PRIu64 "%s", steps->items[0].begin, ENDINGS[kind]);
    return sheet_write(source, steps, path_in_job(root, &target->job, name).text, target->durable, error) &&
           (!target->durable || file_sync(path_join(root, "jobs").text, error));
}

static bool add_part(const char *path, parts_use use, sheet *total, kiln_error *error) {
    if (sheet_add_file(total, path, use != PARTS_TO_COUNT, error)) {
        return true;
    }
    if (error->code != ERROR_NOT_FOUND) {
        return false;
    }
    if (use == PARTS_TO_SHOW) {
        return error_set(error, ERROR_SYSTEM, "a stored part of the job is damaged");
    }
    unlink(path);
    return true;
}

bool parts_gather(const char *root, const job_id *job, parts_kind kind, parts_use use, sheet *total,
                  kiln_error *error) {
    DIR *folder = opendir(path_in_job(root, job, "").text);
    if (!folder) {
        return errno == ENOENT || error_from_errno(error, "cannot read the job's folder");
    }
    bool ok = true;
    for (const struct dirent *entry = NULL; ok && (entry = readdir(folder));) {
        ok = !is_part(entry->d_name, kind) || add_part(path_in_job(root, job, entry->d_name).text, use, total, error);
    }
    closedir(folder);
    return ok;
}

bool parts_have_score(const char *root, const job_id *job, uint32_t formula) {
    sheet total = {0};
    kiln_error error;
    bool has = parts_gather(root, job, PARTS_OF_SCORES, PARTS_TO_SHOW, &total, &error) && total.has &&
               formula < total.label.step_count && total.has[formula];
    sheet_free(&total);
    return has;
}

bool parts_check_count(const sheet *total, uint64_t steps, kiln_error *error) {
    return sheet_count_steps(total) == steps ||
           error_set(error, ERROR_NOT_FOUND, "a stored part of the job is damaged");
}

static bool is_no_rows(void *context, const char *name) {
    (void)context;
    return !is_part(name, PARTS_OF_ROWS);
}

bool parts_replace_rows(const char *root, const picture_target *target, const job_view *view, const picture *image,
                        kiln_error *error) {
    if (!stored_results_put_color(root, target, &view->render, image, error)) {
        return false;
    }
    folder_sweep(path_in_job(root, &target->job, "").text, is_no_rows, NULL);
    return true;
}
