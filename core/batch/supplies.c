#include "core/batch/supplies.h"

#include "core/batch/makers.h"

#include <stdlib.h>

/* Takes NULL, for a piece that could not be had. */
static bool shelve(supplies *self, piece *wanted, kiln_error *error) {
    if (!wanted || wanted->shelving == self->shelving) {
        return wanted != NULL;
    }
    if (!lasting_reserve(&self->arrivals, self->arrivals.count + 1, sizeof(piece *))) {
        return error_no_memory(error);
    }
    ((piece **)self->arrivals.items)[self->arrivals.count++] = wanted;
    wanted->shelving = self->shelving;
    wanted->place = self->top;
    shelf_counts size = piece_size(wanted);
    for (shelf_kind shelf = 0; shelf < SHELF_COUNT; shelf++) {
        self->top.of[shelf] += size.of[shelf];
    }
    return true;
}

static bool supply_model(draft_supplier *base, scene_draft *draft, const object_spec *object, loaded_model *model,
                         kiln_error *error) {
    supplies *self = (supplies *)base;
    const piece *found = piece_of_model(&self->store, draft, object, model, error);
    if (!found) {
        return false;
    }
    model->data = *(const model_data *)found->unpacked;
    model->contents = found->key;
    if (self->store.role == STORE_AHEAD || !model->data.material_count) {
        return true;
    }
    const piece *numbering = piece_of_numbering(&self->store, model, self->last_material_id + 1, error);
    if (!numbering) {
        return false;
    }
    model->first_material_id = numbering->facts->first_material_id;
    uint32_t last = model->first_material_id + (uint32_t)model->data.material_count - 1;
    self->last_material_id = last > self->last_material_id ? last : self->last_material_id;
    return true;
}

static bool supply_shape(draft_supplier *base, scene_draft *draft, const object_spec *object, source_shape *out,
                         kiln_error *error) {
    supplies *self = (supplies *)base;
    piece *found = piece_of_shape(&self->store, draft, object, error);
    if (!shelve(self, found, error)) {
        return false;
    }
    *out = *(const source_shape *)found->unpacked;
    out->copies = 0;
    out->prototype = (uint32_t)found->place.of[SHELF_PROTOTYPES];
    uint32_t depth = found->facts->depths.prototype;
    self->deepest_shape = depth > self->deepest_shape ? depth : self->deepest_shape;
    return true;
}

static bool supply_image(draft_supplier *base, scene_draft *draft, uint32_t file, bool is_sky, placed_image *out,
                         kiln_error *error) {
    supplies *self = (supplies *)base;
    piece *found = piece_of_image(&self->store, draft, file, is_sky, error);
    if (!shelve(self, found, error)) {
        return false;
    }
    *out = found->facts->image;
    out->placed.first = (uint32_t)found->place.of[SHELF_TEXELS];
    if (is_sky) {
        draft->sky = found->facts->sky;
        draft->sky.pyramid_count = 0;
        self->sky_pyramid = out->placed.first + (uint32_t)(found->sections[SECTION_TEXELS].size / sizeof(vec4));
    }
    return true;
}

static bool supply_albedos(draft_supplier *base, scene_draft *draft, bool with_glass, kiln_error *error) {
    supplies *self = (supplies *)base;
    piece *found = piece_of_albedos(&self->store, with_glass, error);
    if (!shelve(self, found, error)) {
        return false;
    }
    const scene_constants *made = &scene_file_of(found->sections).summary->constants;
    draft->summary.constants.albedo_table = (uint32_t)found->place.of[SHELF_TEXELS] + made->albedo_table;
    draft->summary.constants.glass_table = (uint32_t)found->place.of[SHELF_TEXELS] + made->glass_table;
    return true;
}

void supplies_open(supplies *self, const char *folder, store_role role, bool with_bvh) {
    *self = (supplies){.base = {supply_model, supply_shape, supply_image, supply_albedos},
                       .store = {.folder = folder, .role = role, .with_bvh = with_bvh}};
    supplies_clear(self, &(shelf_counts){{[SHELF_PROTOTYPES] = WORLD_COUNT}});
}

void supplies_clear(supplies *self, const shelf_counts *start) {
    self->shelving++;
    self->top = *start;
    self->arrivals.count = 0;
}

void supplies_free(supplies *self) {
    pieces_free(&self->store);
    free(self->arrivals.items);
}
