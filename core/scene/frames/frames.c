/* "frames": its three kinds, the check of every change, and the way to any frame. */
#include "core/scene/frames.h"

#include "core/scene/frames/source.h"

#include <stdlib.h>
#include <string.h>

#define FRAMES(member) .offset = offsetof(frames_spec, member)
static const field ORBIT_FIELDS[] = {
    {.key = "orbit",
     FRAMES(count),
     .read = read_whole,
     .range = {.min = 1, .max = LIMIT_FRAMES},
     .aliases = {"turntable", "count"},
     .help = "A turntable of this many views."},
    {0},
};

static const field FILE_FIELDS[] = {
    {.key = "file", FRAMES(file), .read = read_file, .help = "A JSON Lines file with one frame's changes to a line."},
    {0},
};

const family FRAMES_FAMILY = {
    .noun = "a batch's frames",
    .forms =
        (const form[]){{.noun = "a turntable", .markers = {"orbit"}, .tag = FRAMES_ORBIT, .fields = ORBIT_FIELDS},
                       {.noun = "a file of frames", .markers = {"file"}, .tag = FRAMES_FILE, .fields = FILE_FIELDS},
                       {0}},
    .tagged = true,
};

bool read_frames(reader *r, const field *f, cJSON *json, void *out) {
    frames_spec *frames = out;
    if (cJSON_IsObject(json)) {
        return read_nested(r, f, json, out);
    }
    if (!cJSON_IsArray(json) || !json->child) {
        return reader_expected(r, "{\"orbit\": 36}, a list of one or more changes, or {\"file\": \"frames.jsonl\"}",
                               json, NULL);
    }
    *frames = (frames_spec){.kind = FRAMES_LIST, .count = (uint32_t)cJSON_GetArraySize(json)};
    return frames->count <= LIMIT_FRAMES || reader_too_many(r, "frames", LIMIT_FRAMES);
}

void frame_name(const frame_source *source, kiln_error *error) {
    const frames_spec *frames = &source->batch->frames;
    if (source->lines) {
        error_prefix(error, "line %llu of %.100s", (unsigned long long)source->lines->place.lines_passed,
                     source->batch->files[frames->file].name);
    } else {
        error_prefix(error, "frame %u", source->number);
    }
}

void frame_locate(const frame_source *source, const char *part, const char *name, const char *rest, kiln_error *error) {
    reader place = {.path = {{.key = "frames"}, {.index = source->number}, {.key = part}, {.key = name}}, .depth = 4};
    char pointer[sizeof error->pointer];
    reader_pointer(&place, pointer, sizeof pointer);
    error_locate(error, "%s%s", pointer, rest);
}

/* Leaves `out` NULL past the file's last change. */
static bool find_change(frame_source *source, uint32_t number, const cJSON **out, error_list *errors) {
    if (!source->lines) {
        *out = number < source->batch->frames.count ? source->changes[number] : NULL;
        return true;
    }
    byte_span line = {0};
    kiln_error error;
    bool ok = json_lines_read(source->lines, number, &line, &error);
    *out = source->parsed = ok && line.size ? json_parse_line(line, &error) : NULL;
    if (ok && (*out || !line.size)) {
        return true;
    }
    /* The request itself could be read. */
    error.code = error.code == ERROR_SYNTAX ? ERROR_INVALID : error.code;
    error_locate(&error, "/frames/%u", number);
    *error_list_add(errors) = error;
    return false;
}

/* Makes a frame's change the one in hand. While the batch is checked, it also keeps what the change adds. */
static bool take_change(frame_source *source, uint32_t number, bool *exists, error_list *errors) {
    size_t first_error = errors->count;
    const cJSON *change = NULL;
    frame_forget(source);
    source->number = number;
    bool found = find_change(source, number, &change, errors);
    bool valid = found && (!change || (frame_read_change(source, number, change, errors) &&
                                       (source->is_checked || frame_remember(source, change))));
    /* Past a line that is not JSON, the rest is most likely no better. */
    *exists = change != NULL;
    for (size_t i = first_error; i < errors->count; i++) {
        frame_name(source, &errors->items[i]);
    }
    return valid;
}

static bool check_changes(frame_source *source, error_list *errors) {
    reader *r = &source->base;
    r->errors = errors;
    if (!frame_index_base(source)) {
        return reader_no_memory(r);
    }
    bool valid = true;
    uint32_t count = 0;
    for (bool exists = true; exists && count <= LIMIT_FRAMES && (valid || errors->count < ERROR_LIST_CAPACITY);) {
        valid &= take_change(source, count, &exists, errors);
        count += exists;
    }
    frame_forget(source);
    source->batch->frames.count = count;
    reader_enter(r, "frames");
    valid = valid && (count <= LIMIT_FRAMES || reader_too_many(r, "frames", LIMIT_FRAMES)) &&
            (count || reader_fail_at(r, "file", "the file has no changes; write {} for a frame that has none")) &&
            frame_settle(source);
    reader_leave(r);
    return valid;
}

static bool begin_list(frame_source *source) {
    source->changes = reader_alloc(&source->base, source->batch->frames.count, sizeof(cJSON *));
    const cJSON **next = source->changes;
    for (const cJSON *change = json_member(source->root, "frames")->child; next && change; change = change->next) {
        *next++ = change;
    }
    return next && check_changes(source, source->base.errors);
}

static bool keep_overridden(frame_source *source, const render_override *overrides, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *key = reader_strdup(&source->base, overrides[i].key);
        uint32_t *number = key ? name_index_slot(&source->overridden, key) : NULL;
        if (!number) {
            return key && reader_no_memory(&source->base);
        }
        *number = 0;
    }
    return true;
}

void frames_begin(reader *r, cJSON *root, const render_override *overrides, size_t override_count) {
    frames_spec *frames = &r->document->frames;
    frame_source *source = frames->source = reader_alloc(r, 1, sizeof *source);
    void *empty = reader_alloc(r, 0, 1);
    if (!source || !empty) {
        return;
    }
    *source = (frame_source){.batch = r->document, .root = root, .base = *r, .patched = empty, .touched = empty};
    r->material_names = r->file_names = (name_index){0};
    if (frames->kind == FRAMES_ORBIT) {
        const render_settings *render = &r->document->view.render;
        frames->largest = *render;
        frames->pixels = (uint64_t)render->width * render->height * frames->count;
        frames->paths = (double)frames->pixels * render->samples;
        source->is_checked = true;
    } else if (!keep_overridden(source, overrides, override_count) ||
               (frames->kind == FRAMES_LIST && !begin_list(source))) {
        r->failed = true;
    }
}

bool document_read_frames(job_document *document, FILE *lines, error_list *errors) {
    frame_source *source = document->frames.source;
    source->lines = arena_alloc(&document->memory, 1, sizeof *source->lines);
    if (!source->lines) {
        (void)fclose(lines);
        return error_no_memory(error_list_add(errors));
    }
    source->lines->file = lines;
    return check_changes(source, errors);
}

void frame_source_free(frame_source *source) {
    if (!source) {
        return;
    }
    name_index *indices[] = {&source->base.material_names,   &source->base.file_names,   &source->overridden,
                             &source->change.material_names, &source->change.file_names, &source->object_names,
                             &source->added_materials};
    for (size_t i = 0; i < sizeof indices / sizeof(name_index *); i++) {
        name_index_free(indices[i]);
    }
    if (source->lines) {
        json_lines_close(source->lines);
    }
    free(source->objects.items);
    free(source->working_materials.items);
    free(source->working_files.items);
    arena_free(&source->frame.memory);
    cJSON_Delete(source->parsed);
    cJSON_Delete(source->root);
}

/* A camera that is framed automatically has an azimuth to add to. */
static const job_document *turn_table(frame_source *source, uint32_t number) {
    source->frame.view = source->batch->view;
    source->frame.view.render.seed += number;
    camera_spec *camera = &source->frame.view.camera;
    *(camera->has_from ? &camera->turn : &camera->orbit[0]) += 360.0 * number / source->batch->frames.count;
    camera->is_given = true;
    camera->circles = !camera->has_from;
    frame_complete(source);
    return &source->shown;
}

/* The working files were copied before the batch was last bound. */
static void follow_binding(frame_source *source) {
    const job_document *batch = source->batch;
    document_file *files = source->working_files.items;
    if (batch->file_count && files[batch->file_count - 1].path != batch->files[batch->file_count - 1].path) {
        memcpy(files, batch->files, batch->file_count * sizeof *files);
    }
}

static const job_document *show(job_document *batch, uint32_t number, bool (*make)(frame_source *), kiln_error *error) {
    frame_source *source = batch->frames.source;
    if (!source || !source->is_checked || number >= batch->frames.count) {
        error_set(error, ERROR_NOT_FOUND, "the job has no frame %u", number);
        return NULL;
    }
    if (batch->frames.kind == FRAMES_ORBIT) {
        return turn_table(source, number);
    }
    follow_binding(source);
    error_list errors;
    errors.count = 0;
    bool exists = false;
    if (take_change(source, number, &exists, &errors) && exists && make(source)) {
        return &source->shown;
    }
    error_set(error, ERROR_SYSTEM, "the file of frames was cut short");
    *error = errors.count ? errors.items[0] : *error;
    return NULL;
}

const job_document *document_frame(job_document *batch, uint32_t number, kiln_error *error) {
    return show(batch, number, frame_complete, error);
}

const job_document *document_frame_changes(job_document *batch, uint32_t number, kiln_error *error) {
    return show(batch, number, frame_extract, error);
}

void document_frame_blame(const job_document *batch, kiln_error *error) {
    static const char OBJECTS[] = "/objects/";
    const frame_source *source = batch->frames.source;
    frame_name(source, error);
    if (strncmp(error->pointer, OBJECTS, strlen(OBJECTS)) != 0) {
        return;
    }
    char *rest = NULL;
    unsigned long number = strtoul(error->pointer + strlen(OBJECTS), &rest, 10);
    for (size_t i = 0; i < source->touched_count; i++) {
        const object_slot *slot = frame_slot(source, source->touched[i].slot);
        if (slot->number == number) {
            kiln_error was = *error;
            frame_locate(source, "objects", slot->name, was.pointer + (rest - error->pointer), error);
        }
    }
}
