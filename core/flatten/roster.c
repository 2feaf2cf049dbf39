#include "core/flatten/draft.h"

#include <stdlib.h>

typedef struct {
    char *text; /* NULL while the names are only measured. */
    size_t size;
} name_table;

static uint32_t add_name(name_table *names, const char *name) {
    if (!name) {
        return ROSTER_NO_NAME;
    }
    size_t start = names->size;
    names->size += strlen(name) + 1;
    if (names->text) {
        memcpy(names->text + start, name, names->size - start);
    }
    return (uint32_t)start;
}

static int compare_materials(const void *a, const void *b) {
    uint32_t first = ((const roster_material *)a)->id;
    uint32_t second = ((const roster_material *)b)->id;
    return (first > second) - (first < second);
}

/* Returns how many materials have a name. The changed forms of a model's material share its ID. */
static size_t list_names(scene_draft *draft, name_table *names, roster_material *materials) {
    for (size_t i = 0; i < draft->written->object_count; i++) {
        draft->roster_objects[i].name = add_name(names, draft->written->objects[i].name);
    }
    size_t count = 0;
    for (size_t i = 0; i < draft->document->material_count; i++) {
        const material_spec *spec = &draft->document->materials[i];
        if (spec->name && spec->name[0]) {
            materials[count++] = (roster_material){spec->id, add_name(names, spec->name)};
        }
    }
    return count;
}

static size_t keep_distinct(roster_material *materials, size_t count) {
    qsort(materials, count, sizeof *materials, compare_materials);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || materials[kept - 1].id != materials[i].id) {
            materials[kept++] = materials[i];
        }
    }
    return kept;
}

/* Returns how many instances it has for `out`, which may be NULL. */
static size_t list_objects(scene_draft *draft, affine *out) {
    size_t listed = 0;
    size_t count = 0;
    for (world_kind world = 0; world < WORLD_COUNT; world++) {
        for (size_t i = 0; i < draft->written->object_count; i++) {
            const object_spec *spec = &draft->written->objects[i];
            if (world_of(spec) != world) {
                continue;
            }
            roster_object *entry = &draft->roster_objects[i];
            entry->id = spec->id;
            entry->instance_id = spec->instance_id;
            entry->first_instance = (uint32_t)listed;
            entry->instance_count = (uint32_t)spec->instance_count;
            entry->has_instances = spec->instances != NULL;
            size_t copied = draft->skips[world] ? 0 : spec->instance_count;
            if (out && copied && spec->instances) {
                memcpy(&out[count], spec->instances, copied * sizeof *out);
            }
            listed += spec->instance_count;
            count += copied;
        }
    }
    return count;
}

bool draft_write_roster(scene_draft *draft, kiln_error *error) {
    roster_material *materials = arena_alloc(&draft->memory, draft->document->material_count, sizeof *materials);
    affine *instances = arena_alloc(&draft->memory, list_objects(draft, NULL), sizeof *instances);
    if (!materials || !instances) {
        return error_no_memory(error);
    }
    name_table names = {0};
    list_names(draft, &names, materials);
    names = (name_table){.text = names.size <= UINT32_MAX ? arena_alloc(&draft->memory, names.size, 1) : NULL};
    if (!names.text) {
        return error_no_memory(error);
    }
    size_t material_count = keep_distinct(materials, list_names(draft, &names, materials));
    size_t instance_count = list_objects(draft, instances);
    draft->roster = (scene_roster){{[ROSTER_OBJECTS] = SPAN_OF(draft->roster_objects, draft->written->object_count),
                                    [ROSTER_INSTANCES] = SPAN_OF(instances, instance_count),
                                    [ROSTER_MATERIALS] = SPAN_OF(materials, material_count),
                                    [ROSTER_NAMES] = SPAN_OF(names.text, names.size)}};
    return true;
}
