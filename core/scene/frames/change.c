/* Reads one frame's change over the base. */
#include "core/scene/frames/source.h"
#include "core/scene/read/merge.h"

#include <string.h>

static bool read_merged(reader *r, const frame_source *source, const field *f, const cJSON *patch, void *out) {
    cJSON *merged = json_merge(json_member(source->root, f->key), patch, MERGE_PLAIN, &r->document->memory);
    return merged ? read_family(r, f->family, merged, out) : reader_no_memory(r);
}

static bool check_batch_wide(reader *r, const render_settings *base, const render_settings *render) {
    const char *key = render->denoise != base->denoise ? "denoise" : NULL;
    key = memcmp(render->formats, base->formats, sizeof base->formats) != 0 ? "formats" : key;
    key = render_passes(render) != render_passes(base) ? "passes" : key;
    return !key || reader_fail_at(r, key, "\"%s\" is the same for all frames; set it in the job's own \"render\"", key);
}

/* The query outranks a frame, as it does the base. */
static cJSON *without_overridden(reader *r, const frame_source *source, const cJSON *patch) {
    cJSON *copies = reader_alloc(r, 1 + cJSON_GetArraySize(patch), sizeof *copies);
    if (!copies) {
        return NULL;
    }
    copies->type = cJSON_Object;
    cJSON **link = &copies->child;
    cJSON *copy = copies;
    for (const cJSON *member = patch->child; member; member = member->next) {
        if (name_index_find(&source->overridden, member->string) == NAME_ABSENT) {
            *++copy = *member;
            *link = copy;
            link = &copy->next;
            *link = NULL;
        }
    }
    return copies;
}

static bool read_changed_render(reader *r, const field *f, cJSON *json, void *out) {
    frame_source *source = out;
    if (!cJSON_IsObject(json)) {
        return reader_expected(r, "changes to the render settings in { }", json, NULL);
    }
    const cJSON *patch = without_overridden(r, source, json);
    render_settings render = {0};
    if (!patch || !read_merged(r, source, f, patch, &render)) {
        return false;
    }
    render.seed += cJSON_IsNumber(json_member(patch, "seed")) ? 0 : source->number;
    source->frame.view.render = render;
    return check_batch_wide(r, &source->batch->view.render, &render);
}

static bool read_changed_camera(reader *r, const field *f, cJSON *json, void *out) {
    camera_spec *camera = &((frame_source *)out)->frame.view.camera;
    *camera = (camera_spec){0};
    return cJSON_IsNull(json) ? read_family(r, f->family, JSON_EMPTY_OBJECT, camera)
                              : read_merged(r, out, f, json, camera);
}

static bool read_changed_environment(reader *r, const field *f, cJSON *json, void *out) {
    frame_source *source = out;
    source->frame.environment = NO_ENVIRONMENT;
    source->has_environment = !cJSON_IsNull(json);
    source->changes_environment = source->frame.frames.changes_scene = true;
    return cJSON_IsNull(json) || read_merged(r, source, f, json, &source->frame.environment);
}

static bool read_changed_lights(reader *r, const field *f, cJSON *json, void *out) {
    job_document *frame = &((frame_source *)out)->frame;
    frame->light_count = 0;
    frame->frames.changes_scene = true;
    return cJSON_IsNull(json) || read_lights(r, f, json, frame);
}

static const field CHANGE_FIELDS[] = {
    {.key = "name", .read = check_name, .help = "A label for the frame."},
    {.key = "metadata", .shape = SHAPE(SHAPE_ANY), .help = "Any JSON."},
    {.key = "render",
     .read = read_changed_render,
     .family = &RENDER_FAMILY,
     .shape = A_CHANGE,
     .help = "The settings that differ from the job's."},
    {.key = "camera",
     .read = read_changed_camera,
     .family = &CAMERA_FAMILY,
     .shape = EITHER(A_CHANGE, A_NULL),
     .help = "What differs from the job's camera."},
    {.key = "environment",
     .read = read_changed_environment,
     .family = &ENVIRONMENT_FAMILY,
     .shape = EITHER(A_CHANGE, A_NULL),
     .help = "What differs from the job's environment. Null removes it."},
    {.key = "materials",
     .read = read_changed_materials,
     .family = &MATERIAL_FAMILY,
     .shape = MAP_OF(EITHER(A_CHANGE, A_NULL), 0),
     .help = "Changes to materials, by their names."},
    {.key = "objects",
     .read = read_changed_objects,
     .family = &OBJECT_FAMILY,
     .shape = MAP_OF(EITHER(A_CHANGE, A_NULL), 0),
     .help = "Changes to objects, by their names. A new name adds one, and null removes one."},
    {.key = "lights",
     .read = read_changed_lights,
     .family = &LIGHT_FAMILY,
     .shape = EITHER(LIST_OF(AN_OBJECT, 0, LIMIT_LIGHTS), A_NULL),
     .help = "In place of all the job's lights."},
    {0},
};

const family CHANGE_FAMILY = {
    .noun = "a frame's changes",
    .forms = (const form[]){{.noun = "a frame's changes", .fields = CHANGE_FIELDS}, {0}},
};

void frame_forget(frame_source *source) {
    const job_document *batch = source->batch;
    material_spec *materials = source->working_materials.items;
    for (size_t i = 0; i < source->patched_count; i++) {
        materials[source->patched[i]] = batch->materials[source->patched[i]];
    }
    source->patched_count = source->patched_capacity = source->touched_count = 0;
    name_index_free(&source->change.material_names);
    name_index_free(&source->change.file_names);
    arena_free(&source->frame.memory);
    cJSON_Delete(source->parsed);
    source->parsed = NULL;

    job_document *frame = &source->frame;
    *frame = *batch;
    frame->memory = (arena){0};
    frame->frames = (frames_spec){0};
    frame->object_count = 0;
    frame->materials = materials;
    frame->material_count = source->base_material_count;
    frame->files = source->working_files.items;
    frame->file_count = source->working_files.count;
    /* Whether a frame gets the studio light is its own affair. */
    source->has_environment = json_member(source->root, "environment") != NULL;
    frame->environment = source->has_environment ? batch->environment : NO_ENVIRONMENT;
    const cJSON *lights = json_member(source->root, "lights");
    frame->light_count = lights && lights->child ? batch->light_count : 0;
    source->changes_environment = source->changes_attribute = false;
    source->shown = (job_document){0};
}

bool frame_read_change(frame_source *source, uint32_t number, const cJSON *change, error_list *errors) {
    reader *r = &source->change;
    *r = (reader){.document = &source->frame,
                  .errors = errors,
                  .outer = &source->base,
                  .named_materials = source->base.named_materials,
                  .default_material = source->base.default_material,
                  .material_capacity = source->working_materials.capacity,
                  .file_capacity = source->working_files.capacity};
    source->number = number;
    source->frame.view.render.seed += number;
    reader_enter(r, "frames");
    reader_enter_index(r, number);
    if (cJSON_IsArray(change) && source->lines) {
        return reader_expected(r, CHANGE_FAMILY.noun, change, "write one change to a line, with no [ ] around them");
    }
    return read_family(r, &CHANGE_FAMILY, (cJSON *)change, source) && !r->failed && check_material_users(r, source);
}
