/* Finds the libraries that an OBJ file names, and in them the materials that its faces use. */
#include "core/base/limits.h"
#include "core/import/model_formats.h"
#include "core/import/obj/file.h"
#include "core/import/obj/mtl.h"
#include "core/import/obj/mtl_syntax.h"
#include "core/import/obj/wavefront.h"
#include "core/import/repeats.h"
#include "core/import/signature.h"

enum {
    MOST_LIBRARIES = 1024
};

typedef struct {
    const model_source *source;
    arena *scratch;
    const char *paths[MOST_LIBRARIES];
    byte_span libraries[MOST_LIBRARIES];
    size_t library_count;
    mtl_definition *entries; /* Those of the libraries, then one with only a name for each use. */
    size_t definition_count;
    bool lacks_library, is_partial;
    const char *undefined; /* A name that no library has. */
} catalogue;

static bool open_library(catalogue *all, byte_span name, kiln_error *error) {
    const char *path = text_copy_name(name, all->scratch);
    if (!path) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < all->library_count; i++) {
        if (strcmp(all->paths[i], path) == 0) {
            return true;
        }
    }
    if (!model_check_count(all->library_count + 1, MOST_LIBRARIES, "or more material libraries", error)) {
        return false;
    }
    byte_span bytes = {0};
    if (!all->source->open(all->source->context, path, &bytes, error)) {
        if (error->code != ERROR_NOT_FOUND) {
            return false;
        }
        all->lacks_library = true;
    }
    all->paths[all->library_count] = path;
    all->libraries[all->library_count++] = signature_skip_mark(bytes);
    return true;
}

static bool open_libraries(catalogue *all, byte_span statement, kiln_error *error) {
    for (byte_span name; (name = mtl_next_library(&statement)).size > 0;) {
        if (!open_library(all, name, error)) {
            return false;
        }
    }
    return true;
}

/* Counts the definitions, and writes them once there is room. */
static void list_definitions(catalogue *all) {
    all->definition_count = 0;
    for (size_t i = 0; i < all->library_count; i++) {
        for (byte_span rest = all->libraries[i]; rest.size > 0;) {
            byte_span statement = wavefront_next_statement(&rest);
            if (!text_word_is(wavefront_next_word(&statement), "newmtl")) {
                continue;
            }
            if (all->entries) {
                all->entries[all->definition_count] =
                    (mtl_definition){wavefront_name(statement), rest, all->libraries[i], all->paths[i]};
            }
            all->definition_count++;
        }
    }
}

static bool same_name(const void *context, size_t a, size_t b) {
    const mtl_definition *entries = context;
    size_t size = entries[a].name.size;
    return size == entries[b].name.size && (size == 0 || memcmp(entries[a].name.data, entries[b].name.data, size) == 0);
}

/* Returns the first entry with each entry's name. */
static uint32_t *match_names(catalogue *all, const obj_file *obj, kiln_error *error) {
    list_definitions(all);
    if (!model_check_count(all->definition_count, LIMIT_NAMED_MATERIALS, "materials", error)) {
        return NULL;
    }
    size_t count = all->definition_count + obj->use_count;
    all->entries = arena_alloc(all->scratch, count, sizeof *all->entries);
    uint32_t *firsts = arena_alloc(all->scratch, count, sizeof *firsts);
    if (!all->entries || !firsts) {
        error_no_memory(error);
        return NULL;
    }
    list_definitions(all);
    for (size_t i = 0; i < obj->use_count; i++) {
        all->entries[all->definition_count + i].name = obj->uses[i];
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < all->entries[i].name.size; k++) {
            firsts[i] = (uint32_t)(hash_stir(firsts[i] ^ all->entries[i].name.data[k]) >> 32);
        }
    }
    return repeats_find(firsts, count, same_name, all->entries, error) ? firsts : NULL;
}

/* What exporters write for faces that have no material. */
static bool means_none(byte_span name) {
    return name.size == 0 || text_word_is(name, "(null)") || text_word_is(name, "none");
}

/* One that no library defines keeps its name, by which a job can change it. */
static bool add_material(catalogue *all, const obj_file *obj, size_t entry, model_data *model, kiln_error *error) {
    model_material *material = &model->materials[model->material_count++];
    material->name = text_copy_name(all->entries[entry].name, all->source->memory);
    if (!material->name) {
        return error_no_memory(error);
    }
    if (entry < all->definition_count) {
        return mtl_read(&all->entries[entry], all->source, model, &material->spec, &all->is_partial, error);
    }
    double grey = obj->colors ? 1 : 0.8;
    material->spec = PLAIN_PBR_MATERIAL;
    material->spec.type = MATERIAL_DIFFUSE;
    material->spec.color.values[0] = (dvec3){grey, grey, grey};
    all->undefined = material->name;
    return true;
}

static bool add_used_materials(catalogue *all, const obj_file *obj, const uint32_t *firsts, uint32_t *materials_of_uses,
                               model_data *model, kiln_error *error) {
    size_t count = all->definition_count + obj->use_count;
    uint32_t *numbers = arena_alloc(all->scratch, count, sizeof *numbers); /* Of each entry's material, from 1. */
    if (!numbers) {
        return error_no_memory(error);
    }
    uint32_t used = 0;
    for (size_t i = 0; i < obj->corner_count; i++) {
        uint32_t use = obj->corners[i].use;
        uint32_t entry = firsts[all->definition_count + use];
        if (!numbers[entry] && (entry < all->definition_count || !means_none(obj->uses[use]))) {
            numbers[entry] = ++used;
        }
        materials_of_uses[use] = numbers[entry] ? numbers[entry] - 1 : NO_MATERIAL;
    }
    if (!model_check_count(used, LIMIT_NAMED_MATERIALS, "materials", error)) {
        return false;
    }
    model->materials = arena_alloc(all->source->memory, used, sizeof *model->materials);
    model->images = arena_alloc(all->source->memory, used ? MTL_MOST_IMAGES : 0, sizeof *model->images);
    if (!model->materials || !model->images) {
        return error_no_memory(error);
    }
    bool ok = true;
    for (size_t use = 0; ok && use < obj->use_count; use++) {
        uint32_t entry = firsts[all->definition_count + use];
        if (numbers[entry] == model->material_count + 1 && materials_of_uses[use] == model->material_count) {
            ok = add_material(all, obj, entry, model, error);
        }
    }
    return ok;
}

static void warn(const catalogue *all, error_list *warnings) {
    if (all->lacks_library) {
        error_set(error_list_add(warnings), ERROR_NOT_FOUND,
                  "an MTL file that the model names (mtllib) was not sent, so its materials are the default one; "
                  "send it and its textures with the model");
    } else if (all->undefined) {
        error_set(error_list_add(warnings), ERROR_NOT_FOUND,
                  "no MTL file defines the material \"%s\", so it is the default one", all->undefined);
    }
    if (all->is_partial) {
        error_set(error_list_add(warnings), ERROR_INVALID,
                  "height, displacement, shininess, decal and reflection maps are not drawn");
    }
}

bool obj_read_materials(const obj_file *obj, const model_source *source, arena *scratch, uint32_t *materials_of_uses,
                        model_data *model, kiln_error *error) {
    catalogue all = {.source = source, .scratch = scratch};
    for (size_t i = 0; i < obj->library_count; i++) {
        if (!open_libraries(&all, obj->libraries[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < obj->use_count; i++) {
        materials_of_uses[i] = NO_MATERIAL;
    }
    const uint32_t *firsts = match_names(&all, obj, error);
    if (!firsts || !add_used_materials(&all, obj, firsts, materials_of_uses, model, error)) {
        return false;
    }
    warn(&all, source->warnings);
    return true;
}
