#include "clients/kiln/parcel.h"

#include "clients/kiln/lookup.h"
#include "clients/kiln/terminal.h"
#include "core/base/limits.h"
#include "core/import/companions.h"
#include "core/import/signature.h"
#include "core/scene/frames.h"
#include "core/scene/paths.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    parcel *job;
    allowed_folders allowed;
    const parcel_file *model; /* Whose companions are being found. */
} gatherer;

static bool is_known(const parcel *job, const char *name) {
    return name_index_find(&job->names, name) != NAME_ABSENT;
}

static bool remember(parcel *job, const char *name) {
    uint32_t *slot = name ? name_index_slot(&job->names, name) : NULL;
    if (slot) {
        *slot = 0;
    }
    return slot || fail_for_memory();
}

static bool map_file(parcel_file *file) {
    if (stat(file->path, &file->status) != 0 || access(file->path, R_OK) != 0) {
        return fail(STATUS_BAD_JOB, "cannot read %s: %m", file->path);
    }
    if (!S_ISREG(file->status.st_mode)) {
        return fail(STATUS_BAD_JOB, "%s is not a file; name a job document, a model or an archive", file->path);
    }
    kiln_error error;
    return file_map(file->path, &file->bytes, &error) || fail(STATUS_FAULT, "cannot read %s: %m", file->path);
}

/* A name of NULL means that memory was short. */
static const parcel_file *add_file(parcel *job, const char *name, const char *path) {
    parcel_file *file = arena_alloc(&job->memory, 1, sizeof *file);
    if (!file || !name || !(file->path = arena_strdup(&job->memory, path))) {
        fail_for_memory();
        return NULL;
    }
    file->name = name;
    *(job->last ? &job->last->next : &job->files) = file;
    job->last = file;
    job->file_count++;
    return map_file(file) && remember(job, name) ? file : NULL;
}

/* A library that is named again counts as not found, since its images are known by then. */
static bool open_companion(void *context, const char *written, byte_span *out, kiln_error *error) {
    gatherer *self = context;
    parcel *job = self->job;
    const char *name = path_beside(&job->memory, self->model->name, written);
    char path[PATH_MAX];
    if (name && (is_known(job, name) || !lookup_companion(self->model->path, written, self->allowed, path))) {
        return error_set(error, remember(job, name) ? ERROR_NOT_FOUND : ERROR_SYSTEM, "it is not sent");
    }
    const parcel_file *file = add_file(job, name, path);
    if (!file) {
        return error_set(error, ERROR_SYSTEM, "cannot read a file that it names");
    }
    *out = file->bytes;
    return true;
}

/* Of the files so far, all of which the user or the document named. */
static bool add_companions(gatherer *self) {
    size_t count = self->job->file_count;
    const model_source source = {.open = open_companion, .context = self, .memory = &self->job->memory};
    kiln_error error;
    for (self->model = self->job->files; count-- > 0; self->model = self->model->next) {
        if (!lookup_is_named(self->model->path, "*.@(jsonl|ndjson)") &&
            !companions_open(self->model->bytes, &source, &error)) {
            return fail(STATUS_FAULT, "%s: %s", self->model->path, error.message);
        }
    }
    return true;
}

/* A document is the user's own, and may name models and images anywhere. It still cannot send a key or a password. */
static bool check_contents(const parcel_file *file, const char *folder, bool is_frames) {
    char real[PATH_MAX] = "";
    file_format kind = signature_format(file->bytes);
    bool is_json = kind == SIGNATURE_GLTF && memcmp(file->bytes.data, "glTF", file->bytes.size < 4 ? 1 : 4) != 0;
    if (is_frames || is_json) {
        return lookup_is_inside(file->path, folder) ||
               (realpath(file->path, real) && lookup_is_named(real, "*.@(gltf|jsonl|ndjson)")) ||
               fail(STATUS_BAD_JOB, "%s is hidden or outside the document's folder, and is not a .gltf or .jsonl file",
                    file->path);
    }
    kiln_error error;
    return kind != SIGNATURE_OTHER || signature_refuse(file->bytes, "a model or an image", &error) ||
           fail(STATUS_BAD_JOB, "%s: %s", file->path, error.message);
}

static bool add_named(parcel *job, const document_file *named, const char *document_path, bool is_frames) {
    const char *name = canonical_path(&job->memory, named->name);
    if (!name) {
        return fail_for_memory();
    }
    if (named->embedded.data || strncmp(named->name, "sha256:", 7) == 0 || is_known(job, name)) {
        return true;
    }
    char folder[PATH_MAX], path[2 * PATH_MAX];
    lookup_folder(document_path, folder);
    int prefix = (int)folder_length(document_path);
    (void)snprintf(path, sizeof path, "%.*s%s", prefix, document_path, named->name);
    if (access(path, F_OK) != 0) {
        (void)snprintf(path, sizeof path, "%.*s%s", prefix, document_path, name);
    }
    if (access(path, F_OK) != 0) {
        return is_known(job, base_name(name)) || fail(STATUS_BAD_JOB, "%s: there is no file %s", named->pointer, path);
    }
    const parcel_file *file = add_file(job, name, path);
    return file && check_contents(file, folder, is_frames);
}

/* Faults in the lines are for the server to report. */
static bool add_frames(parcel *job, const char *document_path) {
    job_document *document = job->document;
    const document_file *named = &document->files[document->frames.file];
    if (!add_named(job, named, document_path, true)) {
        return false;
    }
    const char *name = canonical_path(&job->memory, named->name);
    for (const parcel_file *file = job->files; name && file; file = file->next) {
        FILE *lines = strcmp(base_name(file->name), base_name(name)) == 0 ? fopen(file->path, "re") : NULL;
        if (lines) {
            error_list errors = {0};
            (void)document_read_frames(document, lines, &errors);
            break;
        }
    }
    return true;
}

static bool add_document_files(parcel *job, const char *document_path) {
    const job_document *document = job->document;
    bool has_lines = document->frames.kind == FRAMES_FILE;
    bool ok = !has_lines || add_frames(job, document_path);
    for (size_t i = 0; ok && i < document->file_count; i++) {
        ok = add_named(job, &document->files[i], document_path, has_lines && i == document->frames.file);
    }
    return ok;
}

/* As a stream, since it may be a pipe. Pages of the buffer that stay unused cost nothing. */
static bool read_document(parcel *job, const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file) {
        return fail(STATUS_BAD_JOB, "cannot read %s: %m", path);
    }
    uint8_t *text = malloc(LIMIT_DOCUMENT_BYTES + 1);
    job->text = (byte_span){text, text ? fread(text, 1, LIMIT_DOCUMENT_BYTES + 1, file) : 0};
    bool ok = (text && !ferror(file)) || fail(STATUS_BAD_JOB, "cannot read %s: %m", path);
    (void)fclose(file);
    return ok && (job->text.size > 0 || fail(STATUS_BAD_JOB, "%s is empty", file == stdin ? "standard input" : path));
}

static bool is_document(const char *path) {
    struct stat status;
    return lookup_is_named(path, "@(-|*.json)") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* Under its path from the first operand's folder, if it is spelt as being there. */
static bool add_operand(parcel *job, const char *path, const char *first) {
    size_t prefix = folder_length(first);
    bool is_below = strncmp(path, first, prefix) == 0 && path[prefix] != '/';
    const char *name = canonical_path(&job->memory, is_below ? path + prefix : base_name(path));
    return add_file(job, name, path) != NULL;
}

bool parcel_gather(parcel *job, const command_line *line) {
    static const char stand_in[] = "{\"objects\": [{\"type\": \"sphere\"}]}"; /* Gives a bare model's settings. */
    const char *first = line->operands[0];
    bool has_document = is_document(first);
    bool ok = !has_document || read_document(job, first);
    for (size_t i = has_document; ok && i < line->operand_count; i++) {
        ok = add_operand(job, line->operands[i], first);
    }
    if (!ok) {
        return false;
    }
    error_list errors = {0};
    byte_span text = has_document ? job->text : (byte_span){(const uint8_t *)stand_in, sizeof stand_in - 1};
    job->document = document_parse(text, line->overrides, line->override_count, &errors);

    char folder[PATH_MAX];
    const char *folders[MOST_REPEATS + 1] = {folder};
    lookup_folder(first, folder);
    memcpy(folders + 1, line->allowed, sizeof line->allowed);
    return !job->document || (add_document_files(job, first) &&
                              add_companions(&(gatherer){.job = job, .allowed = {folders, line->allowed_count + 1}}));
}

bool parcel_has_file(const parcel *job, const char *path) {
    struct stat status;
    const parcel_file *file = stat(path, &status) == 0 ? job->files : NULL;
    while (file && (file->status.st_dev != status.st_dev || file->status.st_ino != status.st_ino)) {
        file = file->next;
    }
    return file != NULL;
}

const parcel_file *parcel_find_frame(const parcel *job, const char *folder) {
    char root[PATH_MAX], real[PATH_MAX];
    for (const parcel_file *file = realpath(folder, root) ? job->files : NULL; file; file = file->next) {
        if (realpath(file->path, real) && strncmp(real, root, strlen(root)) == 0 &&
            lookup_is_named(real + strlen(root), "/+([a-z_])/[0-9][0-9][0-9][0-9][0-9]+([0-9]).@(png|exr|npy)")) {
            return file;
        }
    }
    return NULL;
}

void parcel_free(parcel *job) {
    for (parcel_file *file = job->files; file; file = file->next) {
        file_unmap(&file->bytes);
    }
    free((void *)job->text.data);
    document_free(job->document);
    name_index_free(&job->names);
    arena_free(&job->memory);
}
