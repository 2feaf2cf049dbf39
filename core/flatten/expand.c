/* Turns each object that has a model file, or is stood up, fitted or rested, into plain objects of arrays.
 *
 * A part of a model goes through its placement in the file, `up` and `fit`, the object's `transform` or `motion`, and
 * an instance. The first two become its placements, so that all parts move as one. */
#include "core/flatten/expansion.h"
#include "core/flatten/model_bounds.h"

void *expansion_grow(expansion *self, void *items, size_t count, size_t *capacity, size_t size) {
    void *roomy = arena_grow(&self->draft->memory, items, count, capacity, size);
    if (!roomy) {
        error_no_memory(self->error);
    }
    return roomy;
}

static bool append_object(expansion *self, const object_spec *object, size_t placement_count) {
    job_document *plain = self->plain;
    self->copies += placement_count * object_copy_count(object);
    if (self->copies > LIMIT_INSTANCES || plain->object_count == LIMIT_INSTANCES) {
        error_set(self->error, ERROR_TOO_LARGE,
                  "this object takes the scene past %d objects, counting each instance of each part of a model",
                  LIMIT_INSTANCES);
        return error_locate(self->error, "/objects/%u", object->number);
    }
    object_spec *objects =
        expansion_grow(self, plain->objects, plain->object_count, &self->object_capacity, sizeof *objects);
    if (objects) {
        plain->objects = objects;
        objects[plain->object_count++] = *object;
    }
    return objects != NULL;
}

/* An object on its way to becoming parts. */
typedef struct {
    object_spec spec; /* With `rest` in its transform and its motion. */
    loaded_model *model;
    affine upright; /* What `up` and `fit` do. */
} model_object;

/* Less is as good as a point: neither it nor its scale would fit in single precision. */
#define SMALLEST_FITTED_SIDE 1e-25

static affine upright_transform(const object_spec *object, const model_data *model) {
    affine turn = object->mesh.up == UP_Z ? (affine){{{1, 0, 0, 0}, {0, 0, 1, 0}, {0, -1, 0, 0}}} : AFFINE_IDENTITY;
    dbox box = object->mesh.fit > 0 ? model_bounds(model, &turn, object->type == OBJECT_POINTS) : DBOX_EMPTY;
    if (dbox_is_empty(box)) {
        return turn;
    }
    double side = dvec3_largest(dbox_size(box));
    double scale = side >= SMALLEST_FITTED_SIDE ? object->mesh.fit / side : 1;
    affine fit = affine_from_parts((dvec3){scale, scale, scale}, (dvec3){0}, dvec3_scale(dbox_center(box), -scale));
    return affine_then(&turn, &fit);
}

/* In the space of the part's own mesh; 0 if it is drawn as triangles. */
static double point_radius(const model_object *object, size_t part_index) {
    model_part *part = &object->model->data.parts[part_index];
    if (!part->placement_count || (object->spec.type != OBJECT_POINTS && part->mesh.triangle_count)) {
        return 0;
    }
    if (object->spec.mesh.radius > 0) {
        return object->spec.mesh.radius / (affine_mean_scale(&object->upright) * affine_mean_scale(part->placements));
    }
    return part_default_radius(part);
}

/* Points rest on the undersides of their spheres. */
static double lowest_height(const model_object *object) {
    const model_data *model = &object->model->data;
    affine to_scene = affine_then(&object->upright, &object->spec.transform);
    /* With no other axis to measure, it is found several times as soon. */
    memset(to_scene.m[0], 0, sizeof to_scene.m[0]);
    memset(to_scene.m[2], 0, sizeof to_scene.m[2]);
    double lowest = INFINITY;
    for (size_t i = 0; i < model->part_count; i++) {
        model_part *part = &model->parts[i];
        double radius = point_radius(object, i);
        double height = model_bounds(&(model_data){.parts = part, .part_count = 1}, &to_scene, radius > 0).min.y;
        if (radius > 0) {
            height -= radius * affine_mean_scale(part->placements) * dvec3_length(affine_row(&to_scene, 1));
        }
        lowest = fmin(lowest, height);
    }
    return lowest;
}

static bool put_to_rest(expansion *self, model_object *object) {
    object_spec *spec = &object->spec;
    double lift = spec->mesh.rest - lowest_height(object);
    if (!isfinite(lift)) {
        return true;
    }
    spec->transform.m[1][3] += lift;
    if (spec->motion) {
        affine *motion = arena_alloc(&self->draft->memory, 1, sizeof *motion);
        if (!motion) {
            return error_no_memory(self->error);
        }
        *motion = *spec->motion;
        motion->m[1][3] += lift;
        spec->motion = motion;
    }
    return true;
}

static bool same_form(const part_form *a, const part_form *b) {
    const attribute_colors *first = a->colors_from;
    const attribute_colors *second = b->colors_from;
    bool same_colors = first && second ? first->colormap == second->colormap && first->range[0] == second->range[0] &&
                                             first->range[1] == second->range[1]
                                       : first == second;
    return same_colors && a->has_own_colors == b->has_own_colors && a->radius == b->radius;
}

static const part_form *find_form(expansion *self, const model_object *object, size_t part_index,
                                  uint32_t material_index) {
    const color_spec *color = &self->plain->materials[material_index].color;
    part_form **forms = &object->model->forms[part_index];
    part_form wanted = {.next = *forms,
                        .colors_from = color->kind == COLOR_ATTRIBUTE ? &color->from_attribute : NULL,
                        .radius = point_radius(object, part_index),
                        .arrays = object->model->data.parts[part_index].mesh};
    wanted.has_own_colors = wanted.arrays.colors && !object->spec.mesh.has_material;
    for (const part_form *known = *forms; known; known = known->next) {
        if (same_form(known, &wanted)) {
            return known;
        }
    }
    if (wanted.colors_from && !wanted.arrays.values) {
        error_set(self->error, ERROR_INVALID, "there is no attribute \"%.60s\"; only a PLY file has any",
                  wanted.colors_from->attribute);
        error_locate(self->error, "/objects/%u", object->spec.number);
        return NULL;
    }
    wanted.arrays.colors = wanted.has_own_colors ? wanted.arrays.colors : NULL;
    wanted.geometry = self->draft->geometry_count++;
    part_form *form = arena_alloc(&self->draft->memory, 1, sizeof *form);
    if (!form) {
        error_no_memory(self->error);
        return NULL;
    }
    *form = wanted;
    *forms = form;
    return form;
}

static const affine *upright_placements(expansion *self, const model_object *object, const model_part *part) {
    if (object->spec.mesh.up == UP_Y && object->spec.mesh.fit == 0) {
        return part->placements;
    }
    affine *placements = arena_alloc(&self->draft->memory, part->placement_count, sizeof *placements);
    for (size_t i = 0; placements && i < part->placement_count; i++) {
        placements[i] = affine_then(&part->placements[i], &object->upright);
    }
    if (!placements) {
        error_no_memory(self->error);
    }
    return placements;
}

static bool append_part(expansion *self, const model_object *object, size_t part_index, uint32_t material_index) {
    const model_part *part = &object->model->data.parts[part_index];
    if (!part->placement_count) {
        return true;
    }
    const part_form *form = find_form(self, object, part_index, material_index);
    const affine *placements = form ? upright_placements(self, object, part) : NULL;
    if (!placements) {
        return false;
    }
    object_spec plain = object->spec;
    plain.type = form->radius > 0 ? OBJECT_POINTS : OBJECT_MESH;
    plain.material = material_index;
    plain.mesh = (mesh_spec){.file = NO_FILE,
                             .arrays = form->arrays,
                             .smooth = object->spec.mesh.smooth,
                             .radius = form->radius,
                             .geometry = form->geometry,
                             .placements = placements,
                             .placement_count = part->placement_count,
                             .contents = &object->model->contents,
                             .part = (uint32_t)part_index,
                             .colors_from = form->colors_from};
    return append_object(self, &plain, part->placement_count);
}

static bool append_model(expansion *self, const object_spec *written) {
    model_object object = {.spec = *written, .model = expansion_load(self, written)};
    if (!object.model) {
        return false;
    }
    const model_data *data = &object.model->data;
    uint32_t *materials = arena_alloc(&self->draft->memory, data->part_count, sizeof *materials);
    if (!materials) {
        return error_no_memory(self->error);
    }
    object.upright = upright_transform(written, data);
    double scale = affine_mean_scale(&object.upright) * affine_mean_scale(&written->transform);
    if (!expansion_choose_materials(self, written, object.model, scale, materials) ||
        (written->mesh.rests && !put_to_rest(self, &object))) {
        return false;
    }
    for (size_t i = 0; i < data->part_count; i++) {
        if (!append_part(self, &object, i, materials[i])) {
            return false;
        }
    }
    affine to_scene = affine_then(&object.upright, &object.spec.transform);
    self->draft->roster_objects[written - self->draft->written->objects].to_world = to_scene;
    return expansion_add_lights_and_camera(self, written, data, &to_scene);
}

/* A supplier has every mesh as a model. */
static bool is_plain(const scene_draft *draft, const object_spec *object) {
    const mesh_spec *mesh = &object->mesh;
    return !object_has_mesh(object) ||
           (mesh->file == NO_FILE && mesh->up == UP_Y && mesh->fit == 0 && !mesh->rests && !draft->supplier);
}

/* The fixed world goes first, so that no change to a loose object moves its materials. */
static bool append_worlds(expansion *self, const job_document *document) {
    for (world_kind world = 0; world < WORLD_COUNT; world++) {
        for (size_t i = 0; i < document->object_count; i++) {
            const object_spec *object = &document->objects[i];
            if (world_of(object) == world &&
                !(is_plain(self->draft, object) ? append_object(self, object, 1) : append_model(self, object))) {
                return false;
            }
        }
    }
    return true;
}

bool draft_expand(scene_draft *draft, kiln_error *error) {
    const job_document *document = draft->written = draft->document;
    draft->roster_objects = arena_alloc(&draft->memory, document->object_count, sizeof *draft->roster_objects);
    if (!draft->roster_objects) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < document->object_count; i++) {
        draft->roster_objects[i].to_world = document->objects[i].transform;
    }
    size_t plain_count = 0;
    while (plain_count < document->object_count && is_plain(draft, &document->objects[plain_count])) {
        plain_count++;
    }
    if (plain_count == document->object_count) {
        return true;
    }
    expansion self = {.draft = draft,
                      .plain = arena_alloc(&draft->memory, 1, sizeof *self.plain),
                      .models = arena_alloc(&draft->memory, document->file_count, sizeof(loaded_model *)),
                      .white = NO_MATERIAL,
                      .error = error};
    if (!self.plain || !self.models) {
        return error_no_memory(error);
    }
    *self.plain = *document;
    self.plain->memory = (arena){0};
    self.plain->object_count = 0;
    draft->document = self.plain;
    draft->geometry_count = 1;
    for (size_t i = 0; i < document->light_count; i++) {
        self.suns += document->lights[i].type == LIGHT_SUN;
    }
    return append_worlds(&self, document);
}
