/* Imports each model once. */
#include "core/flatten/expansion.h"
#include "core/flatten/model_bounds.h"

/* Exporters hide a node by scaling it to nothing, so only those that are flattened to a sheet are worth a warning. */
static bool drop_singular_placements(arena *memory, model_part *part, size_t *sheets, kiln_error *error) {
    affine *kept = arena_alloc(memory, part->placement_count, sizeof *kept);
    if (!kept) {
        return error_no_memory(error);
    }
    size_t count = 0;
    for (size_t i = 0; i < part->placement_count; i++) {
        const affine *each = &part->placements[i];
        if (!affine_is_singular(each)) {
            kept[count++] = *each;
            continue;
        }
        double area = 0;
        for (int axis = 0; axis < 3; axis++) {
            area += dvec3_length(dvec3_cross(affine_column(each, axis), affine_column(each, (axis + 1) % 3)));
        }
        *sheets += !(area < SHORTEST_LENGTH);
    }
    part->placements = kept;
    part->placement_count = count;
    return true;
}

static uint32_t *unset_indices(expansion *self, size_t count) {
    uint32_t *indices = arena_alloc(&self->draft->memory, count, sizeof *indices);
    return indices ? memset(indices, 0xff, count * sizeof *indices) : NULL;
}

static bool prepare(expansion *self, loaded_model *model) {
    const model_data *data = &model->data;
    model->forms = arena_alloc(&self->draft->memory, data->part_count, sizeof(part_form *));
    model->materials = unset_indices(self, data->material_count);
    model->image_files = unset_indices(self, data->image_count);
    return (model->forms && model->materials && model->image_files) || error_no_memory(self->error);
}

static bool wrap_arrays(arena *memory, const object_spec *object, model_data *out, kiln_error *error) {
    static const affine identity = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    out->parts = arena_alloc(memory, 1, sizeof *out->parts);
    if (!out->parts) {
        return error_no_memory(error);
    }
    out->parts[out->part_count++] = (model_part){
        .mesh = object->mesh.arrays, .material = NO_MATERIAL, .placements = &identity, .placement_count = 1};
    return true;
}

bool draft_read_model(scene_draft *draft, const object_spec *object, loaded_model *model, kiln_error *error) {
    model_data *data = &model->data;
    bool ok = model->file == NO_FILE ? wrap_arrays(&draft->memory, object, data, error)
                                     : draft_import_model(draft, model->file, model->attribute, data, error);
    size_t sheets = 0;
    for (size_t i = 0; ok && i < data->part_count; i++) {
        ok = drop_singular_placements(&draft->memory, &data->parts[i], &sheets, error);
    }
    if (sheets) {
        kiln_error *warning = error_list_add(draft->warnings);
        error_set(warning, ERROR_INVALID, "skipped %zu part%s whose transform has a scale of 0 or is not finite",
                  sheets, sheets == 1 ? "" : "s");
        error_locate(warning, "/objects/%u", object->number);
    }
    return ok;
}

double part_default_radius(model_part *part) {
    if (part->default_radius == 0) {
        part->default_radius = points_default_radius(&part->mesh, mesh_bounds(&part->mesh, &AFFINE_IDENTITY, true));
    }
    return part->default_radius;
}

static bool fill_model(expansion *self, const object_spec *object, loaded_model *model) {
    scene_draft *draft = self->draft;
    if (draft->supplier) {
        return draft->supplier->model(draft->supplier, draft, object, model, self->error);
    }
    bool ok = draft_read_model(draft, object, model, self->error);
    model->first_material_id = self->plain->last_material_id + 1;
    self->plain->last_material_id += (uint32_t)model->data.material_count;
    return ok;
}

static bool same_attribute(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

loaded_model *expansion_load(expansion *self, const object_spec *object) {
    const color_spec *color = &self->plain->materials[object->material].color;
    const char *attribute = color->kind == COLOR_ATTRIBUTE ? color->from_attribute.attribute : NULL;
    uint32_t file = object->mesh.file;
    loaded_model *own = NULL;
    loaded_model **link = file == NO_FILE ? &own : &self->models[file];
    bool as_points = object->type == OBJECT_POINTS;
    while (*link && !(same_attribute((*link)->attribute, attribute) && (*link)->as_points == as_points)) {
        link = &(*link)->next;
    }
    if (*link) {
        return *link;
    }
    loaded_model *model = arena_alloc(&self->draft->memory, 1, sizeof *model);
    if (!model) {
        error_no_memory(self->error);
        return NULL;
    }
    *model = (loaded_model){.file = file, .attribute = attribute, .as_points = as_points};
    *link = model;
    return fill_model(self, object, model) && prepare(self, model) ? model : NULL;
}
