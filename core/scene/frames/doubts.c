/* What is valid, yet would silently spoil a dataset if it is a slip. A document keeps the first doubt of each kind. */
#include "core/scene/frames/source.h"

#include <stdio.h>

static void doubt_id(kiln_error *doubt, uint32_t id, const char *other) {
    error_set(
        doubt, ERROR_INVALID,
        "the ID %u is also that of %s, which has no \"id\", so the object_id pass shows them as one; give that an "
        "\"id\" too",
        id, other);
}

static bool watches_ids(const job_document *document) {
    return passes_have(render_passes(&document->view.render), PASS_OBJECT_ID) && !document->doubts[DOUBT_ID].code;
}

static bool is_default_in_base(job_document *document, const object_spec *object) {
    uint32_t place = object->id - 1;
    if (!object->has_id || place == object->number || place >= document->object_count ||
        document->objects[place].has_id) {
        return false;
    }
    char other[32];
    (void)snprintf(other, sizeof other, "/objects/%u", place);
    doubt_id(&document->doubts[DOUBT_ID], object->id, other);
    return true;
}

static bool is_default_in_frames(const frame_source *source, const object_spec *object) {
    job_document *batch = source->batch;
    size_t place = object->id - 1;
    if (!object->has_id || place == object->number || place < batch->object_count ||
        place >= batch->object_count + source->added_objects) {
        return false;
    }
    const object_slot *slot =
        frame_slot(source, source->objects.count - source->added_objects + place - batch->object_count);
    if (slot->has_lacked_id) {
        char other[80];
        (void)snprintf(other, sizeof other, "\"%.60s\"", slot->name);
        doubt_id(&batch->doubts[DOUBT_ID], object->id, other);
    }
    return slot->has_lacked_id;
}

void doubt_base_ids(job_document *document) {
    const frame_source *source = document->frames.source;
    for (size_t i = 0; i < document->object_count && watches_ids(document); i++) {
        if (is_default_in_base(document, &document->objects[i]) ||
            (source && is_default_in_frames(source, &document->objects[i]))) {
            error_locate(&document->doubts[DOUBT_ID], "/objects/%zu/id", i);
        }
    }
}

static void place_in_change(const frame_source *source, kiln_error *doubt, const char *part, const char *name) {
    frame_locate(source, part, name, "", doubt);
    frame_name(source, doubt);
}

static void doubt_changed_ids(frame_source *source) {
    job_document *batch = source->batch;
    const touched_object *end = source->touched + source->touched_count;
    for (const touched_object *each = source->touched; each < end; each++) {
        frame_slot(source, each->slot)->has_lacked_id |= !each->is_removed && !each->spec.has_id;
    }
    for (const touched_object *each = source->touched; each < end && watches_ids(batch); each++) {
        if (!each->is_removed &&
            (is_default_in_base(batch, &each->spec) || is_default_in_frames(source, &each->spec))) {
            place_in_change(source, &batch->doubts[DOUBT_ID], "objects", each->spec.name);
        }
    }
}

/* Only an object that the change touches can use a material that it adds. */
static bool *find_used_materials(frame_source *source) {
    size_t first = source->base_material_count;
    bool *used = reader_alloc(&source->change, source->frame.material_count - first, sizeof *used);
    for (const touched_object *each = source->touched; used && each < source->touched + source->touched_count; each++) {
        for (size_t i = 0; !each->is_removed && i < object_material_count(&each->spec); i++) {
            uint32_t index = object_material_at(&each->spec, i);
            if (index >= first) {
                used[index - first] = true;
            }
        }
    }
    return used;
}

static void doubt_material(const frame_source *source, const char *name) {
    near_miss miss = {.written = name};
    for (size_t i = 0; i < source->named_material_count && i < MOST_SUGGESTIONS; i++) {
        near_miss_offer(&miss, source->materials[i].json->string);
    }
    kiln_error *doubt = &source->batch->doubts[DOUBT_MATERIAL];
    if (miss.meant) {
        error_set(doubt, ERROR_INVALID,
                  "this changes nothing, as no object has the material \"%.60s\"; did you mean \"%.60s\"?", name,
                  miss.meant);
    } else {
        error_set(doubt, ERROR_INVALID,
                  "this changes nothing, as no object has the material \"%.60s\"; a model's own are changed in its "
                  "object's \"materials\"",
                  name);
    }
    place_in_change(source, doubt, "materials", name);
}

/* One that has a "type" is meant to be new, and may be part of a palette. */
static bool doubt_changed_materials(frame_source *source, const cJSON *patches) {
    const bool *used = find_used_materials(source);
    for (const cJSON *patch = patches->child; used && patch; patch = patch->next) {
        uint32_t index = name_index_find(&source->change.material_names, patch->string);
        if (index >= source->base_material_count && index < source->frame.material_count &&
            !used[index - source->base_material_count] && !json_member(patch, "type")) {
            doubt_material(source, patch->string);
            break;
        }
    }
    return used != NULL;
}

/* The name may belong to an object that a later frame adds. */
static void excuse_removal(frame_source *source) {
    if (source->doubted_name && name_index_find(&source->object_names, source->doubted_name) != NAME_ABSENT) {
        source->doubted_name = NULL;
        source->batch->doubts[DOUBT_REMOVAL] = (kiln_error){0};
    }
}

static bool doubt_removals(frame_source *source, const cJSON *patches) {
    excuse_removal(source);
    for (const cJSON *patch = patches->child; patch && !source->doubted_name; patch = patch->next) {
        if (cJSON_IsNull(patch) && name_index_find(&source->object_names, patch->string) == NAME_ABSENT) {
            source->doubted_name = arena_strdup(&source->batch->memory, patch->string);
            if (!source->doubted_name) {
                return reader_no_memory(&source->change);
            }
            kiln_error *doubt = &source->batch->doubts[DOUBT_REMOVAL];
            error_set(doubt, ERROR_INVALID, "this removes nothing, as no object has the name \"%.60s\"", patch->string);
            place_in_change(source, doubt, "objects", patch->string);
        }
    }
    return true;
}

bool doubt_change(frame_source *source, const cJSON *change) {
    const cJSON *objects = json_member(change, "objects");
    const cJSON *materials = json_member(change, "materials");
    doubt_changed_ids(source);
    return (!objects || doubt_removals(source, objects)) &&
           (!materials || source->batch->doubts[DOUBT_MATERIAL].code || doubt_changed_materials(source, materials));
}

void document_add_doubts(const job_document *document, error_list *warnings) {
    for (doubt_kind kind = 0; kind < DOUBT_KIND_COUNT; kind++) {
        if (document->doubts[kind].code) {
            *error_list_add(warnings) = document->doubts[kind];
        }
    }
}
