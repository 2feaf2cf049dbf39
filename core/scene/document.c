/* The top of a job document, and the query parameters that override it. */
#include "core/scene/frames/source.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_OVERRIDES = 64
};

#define DOCUMENT(member) .offset = offsetof(job_document, member)
static const field LABEL_FIELDS[] = {
    {.key = "$schema", .read = check_name, .help = "Where an editor finds this schema. The daemon ignores it."},
    {.key = "name", DOCUMENT(name), .read = read_name, .aliases = {"title"}, .help = "A label for the job."},
    {.key = "metadata",
     .aliases = {"comment", "description"},
     .shape = SHAPE(SHAPE_ANY),
     .help = "Any JSON, which is returned with the job."}, /* Copied from the text, not from the tree. */
    {0},
};

static const field JOB_FIELDS[] = {
    {.key = "render",
     DOCUMENT(view.render),
     .read = read_nested,
     .fallback = JSON_EMPTY_OBJECT,
     .family = &RENDER_FAMILY,
     .aliases = {"settings", "film"},
     .help = "The picture's size and quality."},
    {.key = "camera",
     DOCUMENT(view.camera),
     .read = read_nested,
     .fallback = JSON_EMPTY_OBJECT,
     .family = &CAMERA_FAMILY,
     .help = "The view. Without one, the job takes a model's own camera or frames the scene."},
    {.key = "environment",
     DOCUMENT(environment),
     .read = read_nested,
     .family = &ENVIRONMENT_FAMILY,
     .aliases = {"sky", "world"},
     .help = "Light from infinitely far away."},
    {.key = "materials",
     .read = read_named_materials,
     .family = &MATERIAL_FAMILY,
     .shape = MAP_OF(AN_OBJECT, LIMIT_NAMED_MATERIALS),
     .help = "Materials by name, for objects to use."},
    {.key = "objects",
     .read = read_objects,
     .required = true,
     .family = &OBJECT_FAMILY,
     .aliases = {"shapes"},
     .shape = LIST_OF(AN_OBJECT, 0, LIMIT_INSTANCES),
     .help = "The shapes and models of the scene."},
    {.key = "lights",
     .read = read_lights,
     .family = &LIGHT_FAMILY,
     .shape = LIST_OF(AN_OBJECT, 0, LIMIT_LIGHTS),
     .help = "Lamps that have no shape."},
    {.key = "frames",
     DOCUMENT(frames),
     .read = read_frames,
     .family = &FRAMES_FAMILY,
     .aliases = {"animation", "batch"},
     .shape = EITHER(AN_OBJECT, LIST_OF(SHAPE(SHAPE_OBJECT, .family = &CHANGE_FAMILY), 1, LIMIT_FRAMES)),
     .help = "Makes a batch: a turntable, or each frame's changes to the rest of this document."},
    {0},
};

const family JOB_FAMILY = {
    .noun = "a job document",
    .forms = (const form[]){{.noun = "an expression job",
                             .markers = {"expression", "expressions"},
                             .fields = FORMULA_JOB_FIELDS,
                             .finish = finish_formula_job},
                            {.noun = "a job with a scene", .fields = JOB_FIELDS},
                            {0}},
    .shared_fields = LABEL_FIELDS,
};

/* A query has no types: a value is JSON if it reads as JSON, and otherwise a string. */
static cJSON *override_value(const char *text) {
    kiln_error not_json;
    size_t value_count = 0;
    cJSON *value = json_parse((byte_span){(const uint8_t *)text, strlen(text)}, &value_count, &not_json);
    return value || not_json.code == ERROR_NO_MEMORY ? value : cJSON_CreateString(text);
}

static bool apply_overrides(reader *r, cJSON *root, const render_override *overrides, size_t count) {
    if (count > MOST_OVERRIDES) {
        return reader_too_many(r, "query parameters", MOST_OVERRIDES);
    }
    if (count == 0 || !cJSON_IsObject(root)) {
        return true;
    }
    cJSON *render = json_member(root, "render");
    if (!render) {
        render = cJSON_AddObjectToObject(root, "render");
    }
    if (!cJSON_IsObject(render)) {
        return render || reader_no_memory(r);
    }
    for (size_t i = 0; i < count; i++) {
        cJSON_DeleteItemFromObjectCaseSensitive(render, overrides[i].key);
    }
    for (size_t i = 0; i < count; i++) {
        cJSON *value = override_value(overrides[i].value ? overrides[i].value : "");
        if (!cJSON_AddItemToObject(render, overrides[i].key, value)) {
            cJSON_Delete(value);
            return reader_no_memory(r);
        }
    }
    return true;
}

/* An error under an overridden key is not in the sender's file, so it says where to look. */
static void blame_query(kiln_error *error, const render_override *overrides, size_t count) {
    static const char PREFIX[] = "/render/";
    if (strncmp(error->pointer, PREFIX, strlen(PREFIX)) != 0) {
        return;
    }
    const char *key = error->pointer + strlen(PREFIX);
    size_t length = strcspn(key, "/");
    for (size_t i = 0; i < count; i++) {
        if (strlen(overrides[i].key) == length && memcmp(overrides[i].key, key, length) == 0) {
            error_prefix(error, "query parameter \"%s\"", overrides[i].key);
            return;
        }
    }
}

static bool read_metadata(reader *r, byte_span text, cJSON *root) {
    cJSON *member = json_member(root, "metadata");
    if (!member) {
        return true;
    }
    size_t length = json_copy_member(text, root, member, NULL, 0);
    if (length > LIMIT_METADATA_BYTES) {
        return reader_fail_at(r, "metadata", "expected at most %d bytes of JSON, found %zu", LIMIT_METADATA_BYTES,
                              length);
    }
    char *copy = reader_alloc(r, length + 1, 1);
    if (!copy) {
        return false;
    }
    json_copy_member(text, root, member, copy, length + 1);
    r->document->metadata = copy;
    if (r->writes_defaults) {
        cJSON_Delete(cJSON_DetachItemViaPointer(root, member));
        return cJSON_AddRawToObject(root, "metadata", copy) || reader_no_memory(r);
    }
    return true;
}

static void read_job(reader *r, byte_span text, cJSON *root, const render_override *overrides, size_t override_count) {
    if (cJSON_IsString(root) && root->valuestring[0] == '{') {
        reader_expected(r, JOB_FAMILY.noun, root, "it was encoded as JSON twice");
        return;
    }
    size_t first_error = r->errors->count;
    read_metadata(r, text, root);
    if (!apply_overrides(r, root, overrides, override_count)) {
        return;
    }
    /* A default that was written into the base would change what its frames mean. */
    const cJSON *frames = json_member(root, "frames");
    r->writes_defaults = r->writes_defaults && (!frames || json_member(frames, "orbit"));
    if (read_family(r, &JOB_FAMILY, root, r->document) && !r->failed && !r->document->view.formulas.count) {
        add_studio_light(r, root);
    }
    for (size_t i = first_error; i < r->errors->count; i++) {
        blame_query(&r->errors->items[i], overrides, override_count);
    }
}

/* With `filled`, also gives the text with its defaults. */
static job_document *parse(byte_span text, const render_override *overrides, size_t override_count, char **filled,
                           error_list *errors) {
    reader r = {.errors = errors, .writes_defaults = filled != NULL, .default_material = NAME_ABSENT};
    kiln_error error;
    cJSON *root = json_parse(text, &r.value_count, &error);
    if (!root) {
        *error_list_add(errors) = error;
        return NULL;
    }
    r.document = malloc(sizeof *r.document);
    if (r.document) {
        *r.document = (job_document){.environment = NO_ENVIRONMENT};
        read_job(&r, text, root, overrides, override_count);
    } else {
        reader_no_memory(&r);
    }
    if (!r.failed && (r.document->doubts = reader_alloc(&r, DOUBT_KIND_COUNT, sizeof(kiln_error)))) {
        doubt_base_ids(r.document);
    }
    if (!r.failed && r.document->frames.kind != FRAMES_NONE) {
        frames_begin(&r, root, overrides, override_count);
    }
    if (filled && !r.failed) {
        *filled = json_print(root);
        if (!*filled) {
            reader_no_memory(&r);
        }
    }
    name_index_free(&r.material_names);
    name_index_free(&r.file_names);
    cJSON_Delete(r.document && r.document->frames.source ? NULL : root);
    if (r.failed) {
        document_free(r.document);
        return NULL;
    }
    return r.document;
}

job_document *document_parse(byte_span text, const render_override *overrides, size_t override_count,
                             error_list *errors) {
    return parse(text, overrides, override_count, NULL, errors);
}

char *document_with_defaults(byte_span text, const render_override *overrides, size_t override_count,
                             error_list *errors) {
    char *filled = NULL;
    document_free(parse(text, overrides, override_count, &filled, errors));
    return filled;
}

void document_free(job_document *document) {
    if (document) {
        frame_source_free(document->frames.source);
        arena_free(&document->memory);
        free(document);
    }
}
