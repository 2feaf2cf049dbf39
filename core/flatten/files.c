/* Reads the files that a document names, and those that its models name. */
#include "core/flatten/draft.h"

#include <stdio.h>

struct open_file {
    open_file *next;
    byte_span bytes;
};

typedef struct {
    scene_draft *draft;
    uint32_t file;
} model_place;

static bool map_stored(const scene_draft *draft, const digest *name, byte_span *bytes, kiln_error *error) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", draft->files_folder, name->hex);
    return file_map(path, bytes, error);
}

static bool keep_open(scene_draft *draft, const digest *name, byte_span *bytes, kiln_error *error) {
    open_file *file = arena_alloc(&draft->memory, 1, sizeof *file);
    if (!file) {
        return error_no_memory(error);
    }
    if (!map_stored(draft, name, &file->bytes, error)) {
        error->code = error->code == ERROR_NOT_FOUND ? ERROR_SYSTEM : error->code;
        return false;
    }
    file->next = draft->open_files;
    draft->open_files = file;
    *bytes = file->bytes;
    return true;
}

void draft_close_files(scene_draft *draft) {
    for (; draft->open_files; draft->open_files = draft->open_files->next) {
        file_unmap(&draft->open_files->bytes);
    }
}

static bool open_companion(void *context, const char *path, byte_span *out, kiln_error *error) {
    const model_place *model = context;
    digest name;
    return document_find_companion(model->draft->document, model->file, path, &name, error) &&
           keep_open(model->draft, &name, out, error);
}

bool draft_import_model(scene_draft *draft, uint32_t file, const char *attribute, model_data *out, kiln_error *error) {
    const document_file *named = &draft->document->files[file];
    const model_source source = {.open = open_companion,
                                 .context = &(model_place){draft, file},
                                 .attribute = attribute,
                                 .memory = &draft->memory,
                                 .warnings = draft->warnings};
    size_t first_warning = draft->warnings->count;
    byte_span bytes = named->embedded;
    if ((!bytes.data && !keep_open(draft, &named->sha256, &bytes, error)) ||
        !model_import(bytes, &source, out, error)) {
        error->code = error->code == ERROR_NOT_FOUND ? ERROR_INVALID : error->code;
        return document_file_blame(named, error);
    }
    for (size_t i = first_warning; i < draft->warnings->count; i++) {
        error_locate(&draft->warnings->items[i], "%s", named->pointer);
    }
    return true;
}

bool draft_import_image(const scene_draft *draft, uint32_t file, arena *memory, image_data *out, kiln_error *error) {
    const document_file *named = &draft->document->files[file];
    byte_span mapped = {0};
    bool ok = (named->embedded.data || map_stored(draft, &named->sha256, &mapped, error)) &&
              image_import(named->embedded.data ? named->embedded : mapped, memory, out, error);
    file_unmap(&mapped);
    return ok || document_file_blame(named, error);
}
