/* The "objects" and "materials" of a frame's change, which are keyed by name. */
#include "core/scene/frames/source.h"
#include "core/scene/read/merge.h"

#include <string.h>

/* Notes that the frame has something else in the place of one of the base's materials. */
static bool patch_material(reader *r, frame_source *source, uint32_t index, const material_spec *spec) {
    uint32_t *patched = reader_grow(r, source->patched, source->patched_count, &source->patched_capacity, sizeof index);
    if (patched) {
        source->patched = patched;
        patched[source->patched_count++] = index;
        r->document->materials[index] = *spec;
    }
    return patched != NULL;
}

/* Returns the name's number, to be set, or NULL once it has reported a name that is too long or comes twice. */
static uint32_t *claim_name(reader *r, name_index *seen, const char *name) {
    if (strlen(name) > LIMIT_NAME_BYTES) {
        reader_fail(r, "expected a name of at most %d bytes", LIMIT_NAME_BYTES);
        return NULL;
    }
    uint32_t *number = name_index_slot(seen, name);
    if (!number || *number != NAME_ABSENT) {
        (void)(number ? reader_duplicate(r) : reader_no_memory(r));
        return NULL;
    }
    *number = NAME_REMOVED;
    return number;
}

/* The name's number in an index that lasts for the batch. NULL once it has reported a failure. */
static uint32_t *add_lasting_name(reader *r, frame_source *source, name_index *index, size_t *count,
                                  const char **name) {
    if (*count == LIMIT_ADDED_NAMES) {
        reader_too_many(r, "new names of objects, or of materials, in all its frames; use the same names again",
                        LIMIT_ADDED_NAMES);
        return NULL;
    }
    *name = arena_strdup(&source->batch->memory, *name);
    uint32_t *number = *name ? name_index_slot(index, *name) : NULL;
    if (!number) {
        reader_no_memory(r);
    }
    *count += number != NULL;
    return number;
}

static bool add_named_material(reader *r, frame_source *source, const material_spec *spec, uint32_t *index) {
    uint32_t id = name_index_find(&source->added_materials, spec->name);
    if (id == NAME_ABSENT) {
        const char *name = spec->name;
        uint32_t *known = add_lasting_name(r, source, &source->added_materials, &source->added_material_count, &name);
        if (!known) {
            return false;
        }
        id = *known = ++source->batch->last_material_id;
    }
    if (!add_material(r, spec, index)) {
        return false;
    }
    r->document->materials[*index].id = id;
    return true;
}

static bool read_changed_material(reader *r, frame_source *source, const cJSON *patch) {
    uint32_t *index = claim_name(r, &r->material_names, patch->string);
    if (!index) {
        return false;
    }
    uint32_t in_base = name_index_find(&source->base.material_names, patch->string);
    material_spec spec = BLANK_MATERIAL;
    bool valid = true;
    if (!cJSON_IsNull(patch)) {
        cJSON *merged = json_merge(in_base == NAME_ABSENT ? NULL : source->materials[in_base].json, patch,
                                   MERGE_MATERIAL, &r->document->memory);
        valid = merged ? read_family(r, &MATERIAL_FAMILY, merged, &spec) : reader_no_memory(r);
        spec.name = patch->string;
    }
    if (in_base == NAME_ABSENT) {
        return (!spec.name || add_named_material(r, source, &spec, index)) && valid;
    }
    const material_spec *before = &source->batch->materials[in_base];
    source->changes_attribute |= before->color.kind == COLOR_ATTRIBUTE || spec.color.kind == COLOR_ATTRIBUTE;
    spec.id = before->id;
    *index = spec.name ? in_base : NAME_REMOVED;
    return patch_material(r, source, in_base, &spec) && valid;
}

bool read_changed_materials(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    if (!cJSON_IsObject(json)) {
        return reader_expected(r, "materials' names and the changes to them in { }", json, NULL);
    }
    r->document->frames.changes_scene |= json->child != NULL;
    bool valid = true;
    for (const cJSON *patch = json->child; patch && !reader_gave_up(r); patch = patch->next) {
        reader_enter(r, patch->string);
        valid &= read_changed_material(r, out, patch);
        reader_leave(r);
    }
    return valid;
}

static bool report_unknown_object(reader *r, const frame_source *source, const char *name) {
    near_miss miss = {.written = name};
    for (size_t i = 0; i < source->objects.count - source->added_objects && i < MOST_SUGGESTIONS; i++) {
        near_miss_offer(&miss, frame_slot(source, i)->name);
    }
    return reader_fail(r, "no object of the job has the name \"%.60s\"%s%.60s%s; to add one, give its \"type\"", name,
                       miss.meant ? " (did you mean \"" : "", miss.meant ? miss.meant : "", miss.meant ? "\"?)" : "");
}

static bool add_slot(reader *r, frame_source *source, const char *name, uint32_t *out) {
    if (!lasting_reserve(&source->objects, source->objects.count + 1, sizeof(object_slot))) {
        return reader_no_memory(r);
    }
    uint32_t number = (uint32_t)(source->batch->object_count + source->added_objects);
    uint32_t *index = add_lasting_name(r, source, &source->object_names, &source->added_objects, &name);
    if (index) {
        *out = *index = (uint32_t)source->objects.count++;
        *frame_slot(source, *index) = (object_slot){.name = name, .number = number};
    }
    return index != NULL;
}

/* Even a material that nothing uses has its say in the choice of kernel and in the film's unit. */
static bool blank_own_materials(reader *r, frame_source *source, const object_spec *before) {
    bool ok = true;
    for (size_t i = 0; ok && i < object_material_count(before); i++) {
        uint32_t index = object_material_at(before, i);
        ok = !frame_is_own_material(source, index) || patch_material(r, source, index, &BLANK_MATERIAL);
    }
    return ok;
}

static void keep_material_id(reader *r, frame_source *source, object_slot *slot, uint32_t material) {
    uint32_t *id = material == r->default_material ? &source->default_material_id : &slot->material_id;
    *id = *id ? *id : ++source->batch->last_material_id;
    r->document->materials[material].id = *id;
}

static bool read_over_base(reader *r, frame_source *source, const cJSON *patch, touched_object *out) {
    object_slot *slot = frame_slot(source, out->slot);
    cJSON *merged = json_merge(slot->json, patch, MERGE_OBJECT, &r->document->memory);
    if (!merged) {
        return reader_no_memory(r);
    }
    size_t first_new = r->document->material_count;
    r->inherited = slot->json ? &source->batch->objects[slot->number] : NULL;
    if (!read_numbered_object(r, merged, slot->number, &out->spec)) {
        return false;
    }
    if (out->spec.name && strcmp(out->spec.name, slot->name) != 0) {
        return reader_fail_at(r, "name", "an object's name is its key here, and cannot be changed");
    }
    out->spec.name = slot->name;
    out->spec.instance_id = slot->instance_id;
    /* It is the same object, even if it is replaced whole. */
    if (r->inherited && !json_member(patch, "id")) {
        out->spec.id = r->inherited->id;
        out->spec.has_id = r->inherited->has_id;
    }
    if (out->spec.material >= first_new) {
        keep_material_id(r, source, slot, out->spec.material);
    }
    return true;
}

static bool read_changed_object(reader *r, frame_source *source, const cJSON *patch) {
    touched_object *out = &source->touched[source->touched_count];
    *out = (touched_object){.slot = name_index_find(&source->object_names, patch->string),
                            .is_removed = cJSON_IsNull(patch)};
    bool is_new = out->slot == NAME_ABSENT || !frame_slot(source, out->slot)->json;
    if (is_new && out->is_removed) {
        return true;
    }
    if (is_new && cJSON_IsObject(patch) && !json_member(patch, "type")) {
        return report_unknown_object(r, source, patch->string);
    }
    if (out->slot == NAME_ABSENT && !add_slot(r, source, patch->string, &out->slot)) {
        return false;
    }
    const object_slot *slot = frame_slot(source, out->slot);
    if (slot->is_ambiguous) {
        return reader_fail(r, "several objects have the name \"%.60s\"; give each its own", slot->name);
    }
    bool valid = (is_new || blank_own_materials(r, source, &source->batch->objects[slot->number])) &&
                 (out->is_removed || read_over_base(r, source, patch, out));
    source->touched_count += valid;
    return valid;
}

static bool check_copies(reader *r, const frame_source *source) {
    size_t copies = source->base_copies;
    for (const touched_object *each = source->touched; each < source->touched + source->touched_count; each++) {
        const object_slot *slot = frame_slot(source, each->slot);
        copies += each->is_removed ? 0 : object_copy_count(&each->spec);
        copies -= slot->json ? object_copy_count(&source->batch->objects[slot->number]) : 0;
    }
    return copies <= LIMIT_INSTANCES || reader_too_many(r, "objects and instances", LIMIT_INSTANCES);
}

bool read_changed_objects(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    frame_source *source = out;
    if (!cJSON_IsObject(json)) {
        return reader_expected(r, "objects' names and the changes to them in { }", json,
                               "a frame finds an object by its \"name\", as in {\"cup\": {\"transform\": ...}}");
    }
    if (cJSON_GetArraySize(json) > LIMIT_INSTANCES) {
        return reader_too_many(r, "objects and instances", LIMIT_INSTANCES);
    }
    source->touched = reader_alloc(r, cJSON_GetArraySize(json), sizeof *source->touched);
    if (!source->touched) {
        return false;
    }
    name_index seen = {0};
    bool valid = true;
    for (const cJSON *patch = json->child; patch && !reader_gave_up(r); patch = patch->next) {
        reader_enter(r, patch->string);
        valid &= claim_name(r, &seen, patch->string) && read_changed_object(r, source, patch);
        reader_leave(r);
    }
    name_index_free(&seen);
    r->document->frames.changes_scene |= source->touched_count > 0;
    return valid && check_copies(r, source);
}

/* Counts the touched objects among the users of the base's materials, or with -1 takes them out. */
static void count_touched_users(frame_source *source, int step) {
    for (const touched_object *each = source->touched; each < source->touched + source->touched_count; each++) {
        const object_slot *slot = frame_slot(source, each->slot);
        if (slot->json) {
            frame_count_user(source, &source->batch->objects[slot->number], step);
        }
    }
}

bool check_material_users(reader *r, frame_source *source) {
    bool valid = true;
    count_touched_users(source, -1);
    reader_enter(r, "materials");
    for (const uint32_t *index = source->patched; index < source->patched + source->patched_count; index++) {
        if (*index >= source->named_material_count) {
            continue;
        }
        const material_slot *slot = &source->materials[*index];
        const material_spec *spec = &r->document->materials[*index];
        if (!spec->name && slot->users) {
            valid = reader_fail_at(r, slot->json->string, "this material is removed, but is still used by %u object%s",
                                   slot->users, slot->users == 1 ? "" : "s");
        } else if (spec->color.kind == COLOR_ATTRIBUTE && slot->users_without_file) {
            valid = reader_fail_at(r, slot->json->string,
                                   "its colour is an \"attribute\", but an object that is not from a PLY file uses it");
        }
    }
    reader_leave(r);
    count_touched_users(source, 1);
    return valid;
}
