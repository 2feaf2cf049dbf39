/* The materials of a model's parts, with their images, in the plain document. */
#include "core/flatten/expansion.h"
#include "core/scene/material_change.h"
#include "core/scene/names.h"

#include <stdio.h>

static bool append_material(expansion *self, const material_spec *spec, uint32_t *index) {
    job_document *plain = self->plain;
    if (plain->material_count > TAG_MATERIAL_MASK) {
        return error_set(self->error, ERROR_TOO_LARGE, "the models have more than %d materials", TAG_MATERIAL_MASK);
    }
    material_spec *materials =
        expansion_grow(self, plain->materials, plain->material_count, &self->material_capacity, sizeof *materials);
    if (!materials) {
        return false;
    }
    plain->materials = materials;
    *index = (uint32_t)plain->material_count++;
    materials[*index] = *spec;
    return true;
}

static bool embed_image(expansion *self, loaded_model *model, uint32_t image) {
    job_document *plain = self->plain;
    if (model->image_files[image] != NO_FILE) {
        return true;
    }
    const model_image *source = &model->data.images[image];
    document_file file = plain->files[model->file];
    if (source->absence) {
        error_set(self->error, ERROR_INVALID, "%.100s: %s", file.name, source->absence);
        return error_locate(self->error, "%s", file.pointer);
    }
    size_t size = strlen(file.name) + strlen(source->name) + sizeof ": ";
    char *name = arena_alloc(&self->draft->memory, size, 1);
    document_file *files = expansion_grow(self, plain->files, plain->file_count, &self->file_capacity, sizeof *files);
    if (!name || !files) {
        return error_no_memory(self->error);
    }
    (void)snprintf(name, size, "%s: %s", file.name, source->name);
    file.name = name;
    file.holder = &model->contents;
    file.image = image;
    /* An empty file has no address, and must still count as embedded. */
    file.embedded = source->bytes.data ? source->bytes : (byte_span){(const uint8_t *)"", 0};
    plain->files = files;
    model->image_files[image] = (uint32_t)plain->file_count;
    files[plain->file_count++] = file;
    return true;
}

/* `change` may be NULL. Absorption is stretched by `scale`, so that tinted glass looks the same at any size. */
static bool adopt_material(expansion *self, loaded_model *model, uint32_t number, const material_change *change,
                           double scale, uint32_t *index) {
    material_spec spec = model->data.materials[number].spec;
    spec.attenuation_distance *= scale;
    texture_map *maps = arena_alloc(&self->draft->memory, spec.maps || change ? MAP_COUNT : 0, sizeof *maps);
    if (!maps) {
        return error_no_memory(self->error);
    }
    for (int slot = 0; spec.maps && slot < MAP_COUNT; slot++) {
        if (spec.maps[slot].used && (!change || material_change_keeps_map(change, (map_slot)slot))) {
            maps[slot] = spec.maps[slot];
            if (!embed_image(self, model, maps[slot].file)) {
                return false;
            }
            maps[slot].file = model->image_files[maps[slot].file];
        }
    }
    spec.maps = spec.maps || change ? maps : NULL;
    if (change) {
        material_change_apply(change, &self->plain->materials[change->material], &spec);
    }
    spec.id = model->first_material_id + number;
    spec.name = model->data.materials[number].name;
    return append_material(self, &spec, index);
}

static bool refuse_unknown_name(expansion *self, const object_spec *object, const loaded_model *model,
                                const char *name) {
    near_miss miss = {.written = name};
    name_list known = {0};
    for (size_t i = 0; i < model->data.material_count; i++) {
        near_miss_offer(&miss, model->data.materials[i].name);
        name_list_add(&known, model->data.materials[i].name);
    }
    const char *file = self->plain->files[model->file].name;
    if (!model->data.material_count) {
        error_set(self->error, ERROR_INVALID, "%.100s has no materials to change; give the object a \"material\"",
                  file);
    } else {
        error_set(self->error, ERROR_INVALID, "%.80s has no material \"%.60s\"%s%.60s%s; it has: %s", file, name,
                  miss.meant ? " (did you mean \"" : "", miss.meant ? miss.meant : "", miss.meant ? "\"?)" : "",
                  known.text);
    }
    return error_locate(self->error, "/objects/%u/materials", object->number);
}

/* For each of the model's materials, the index of its changed form, or NO_MATERIAL. */
static bool apply_changes(expansion *self, const object_spec *object, loaded_model *model, double scale,
                          uint32_t *changed) {
    memset(changed, 0xff, model->data.material_count * sizeof *changed);
    for (size_t c = 0; c < object->mesh.change_count; c++) {
        const material_change *change = &object->mesh.changes[c];
        bool found = false;
        for (uint32_t i = 0; i < model->data.material_count; i++) {
            if (strcmp(model->data.materials[i].name, change->name) == 0) {
                found = true;
                if (!adopt_material(self, model, i, change, scale, &changed[i])) {
                    return false;
                }
            }
        }
        if (!found) {
            return refuse_unknown_name(self, object, model, change->name);
        }
    }
    for (uint32_t i = 0; scale != 1 && i < model->data.material_count; i++) {
        if (changed[i] == NO_MATERIAL && model->data.materials[i].spec.attenuation_distance > 0 &&
            !adopt_material(self, model, i, NULL, scale, &changed[i])) {
            return false;
        }
    }
    return true;
}

static bool unchanged_material(expansion *self, const object_spec *object, loaded_model *model, const model_part *part,
                               uint32_t *out) {
    if (object->mesh.has_material || (part->material == NO_MATERIAL && !part->mesh.colors)) {
        *out = object->material;
        return true;
    }
    material_spec white = {.type = MATERIAL_DIFFUSE,
                           .id = self->plain->materials[object->material].id,
                           .color.values = {{1, 1, 1}},
                           .alpha = 1};
    bool is_white = part->material == NO_MATERIAL;
    uint32_t *known = is_white ? &self->white : &model->materials[part->material];
    bool ok = *known != NO_MATERIAL || (is_white ? append_material(self, &white, known)
                                                 : adopt_material(self, model, part->material, NULL, 1, known));
    *out = *known;
    return ok;
}

bool expansion_choose_materials(expansion *self, const object_spec *object, loaded_model *model, double scale,
                                uint32_t *out) {
    uint32_t *changed = NULL;
    if (object->mesh.change_count || (scale != 1 && !object->mesh.has_material)) {
        changed = arena_alloc(&self->draft->memory, model->data.material_count, sizeof *changed);
        if (!changed) {
            return error_no_memory(self->error);
        }
        if (!apply_changes(self, object, model, scale, changed)) {
            return false;
        }
    }
    for (size_t i = 0; i < model->data.part_count; i++) {
        const model_part *part = &model->data.parts[i];
        out[i] = changed && part->material != NO_MATERIAL ? changed[part->material] : NO_MATERIAL;
        if (out[i] == NO_MATERIAL && !unchanged_material(self, object, model, part, &out[i])) {
            return false;
        }
    }
    return true;
}
