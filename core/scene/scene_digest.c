/* Hashes a scene value by value, so that neither padding, pointers nor the spelling of the text enter the digest.
 * Every list is preceded by its length, so no two scenes give the same stream. */
#include "core/scene/read/parts.h"

typedef struct sha256_ctx hasher;

static void add_number(hasher *hash, double value) {
    value += 0.0; /* Turns -0 into 0. */
    sha256_update(hash, sizeof value, (const uint8_t *)&value);
}

static void add_vector(hasher *hash, dvec3 v) {
    add_number(hash, v.x);
    add_number(hash, v.y);
    add_number(hash, v.z);
}

static void add_transform(hasher *hash, const affine *transform) {
    for (int column = 0; column < 4; column++) {
        add_vector(hash, affine_column(transform, column));
    }
}

/* For arrays of plain numbers. An absent array differs from an empty one. */
static void add_array(hasher *hash, const void *items, size_t count, size_t size) {
    add_number(hash, items ? (double)count : -1);
    if (items) {
        sha256_update(hash, count * size, items);
    }
}

static void add_numbers(hasher *hash, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        add_number(hash, numbers[i]);
    }
}

#define ADD_NUMBERS(hash, ...)                                                                                         \
    add_numbers(hash, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void add_text(hasher *hash, const char *text) {
    add_array(hash, text, text ? strlen(text) : 0, 1);
}

static void add_material_spec(hasher *hash, const material_spec *of) {
    add_text(hash, of->name);
    ADD_NUMBERS(hash, of->type, of->color.kind, of->color.scale, of->has_eta_k, of->roughness, of->ior,
                of->maps != NULL);
    const dvec3 vectors[] = {of->color.values[0], of->color.values[1], of->eta, of->k, of->emission};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++) {
        add_vector(hash, vectors[i]);
    }
    if (of->color.kind == COLOR_ATTRIBUTE) {
        const attribute_colors *colors = &of->color.from_attribute;
        add_text(hash, colors->attribute);
        ADD_NUMBERS(hash, colors->colormap, colors->range[0], colors->range[1]);
    }
    if (of->type >= MATERIAL_PBR) {
        ADD_NUMBERS(hash, of->alpha_mode, of->alpha, of->alpha_cutoff, of->metallic, of->transmission, of->specular,
                    of->clearcoat, of->clearcoat_roughness, of->sheen_roughness, of->is_solid, of->attenuation_distance,
                    of->glows_on_both_sides, of->hides_back, of->density, of->anisotropy);
        add_vector(hash, of->specular_color);
        add_vector(hash, of->sheen);
        add_vector(hash, of->attenuation_color);
    }
    for (const texture_map *map = of->maps; map && map < of->maps + MAP_COUNT; map++) {
        ADD_NUMBERS(hash, map->used, map->nearest, map->file, map->channel, map->uv_set, map->wrap[0], map->wrap[1],
                    map->strength);
        add_numbers(hash, map->uv_rows[0], 3);
        add_numbers(hash, map->uv_rows[1], 3);
        const expr_tape *formula = map->formula ? map->formula : &(expr_tape){0};
        add_array(hash, formula->words, formula->word_count, sizeof *formula->words);
    }
}

static void add_mesh_arrays(hasher *hash, const mesh_data *mesh) {
    add_array(hash, mesh->positions, mesh->vertex_count, sizeof(dvec3));
    add_array(hash, mesh->normals, mesh->vertex_count, 3 * sizeof(float));
    add_array(hash, mesh->uvs, mesh->vertex_count, 2 * sizeof(float));
    add_array(hash, mesh->indices, mesh->triangle_count, 3 * sizeof(uint32_t));
}

digest mesh_arrays_digest(const mesh_data *mesh) {
    hasher hash;
    sha256_init(&hash);
    add_mesh_arrays(&hash, mesh);
    return digest_finish(&hash);
}

static void add_mesh(hasher *hash, const mesh_spec *spec) {
    ADD_NUMBERS(hash, spec->file, spec->smooth, spec->radius, spec->up, spec->fit, spec->rests, spec->rest,
                spec->has_material, spec->change_count);
    for (size_t i = 0; i < spec->change_count; i++) {
        add_text(hash, spec->changes[i].name);
        ADD_NUMBERS(hash, spec->changes[i].material, spec->changes[i].keys);
    }
    add_mesh_arrays(hash, &spec->arrays);
}

static void add_object(hasher *hash, const object_spec *object) {
    add_text(hash, object->name);
    ADD_NUMBERS(hash, object->type, object->id, object->material);
    add_transform(hash, &object->transform);
    add_array(hash, object->instances, object->instance_count, sizeof(affine));
    add_array(hash, object->motion, 1, sizeof(affine));
    switch (object->type) {
    case OBJECT_SPHERE:
        add_vector(hash, object->sphere.center);
        add_number(hash, object->sphere.radius);
        break;
    case OBJECT_QUAD:
        add_vector(hash, object->quad.corner);
        add_vector(hash, object->quad.u);
        add_vector(hash, object->quad.v);
        break;
    case OBJECT_BOX:
        add_vector(hash, object->box.min);
        add_vector(hash, object->box.max);
        break;
    case OBJECT_MESH:
    case OBJECT_POINTS:
        add_mesh(hash, &object->mesh);
        break;
    }
}

static void add_light(hasher *hash, const light_spec *light) {
    add_number(hash, light->type);
    add_vector(hash, light->position);
    add_vector(hash, light->intensity);
    add_vector(hash, light->direction);
    add_vector(hash, light->irradiance);
    ADD_NUMBERS(hash, light->angle, light->inner_angle);
}

static void add_environment(hasher *hash, const environment_spec *environment) {
    add_vector(hash, environment->bottom);
    add_vector(hash, environment->top);
    add_number(hash, environment->file);
    add_number(hash, environment->rotate);
    add_number(hash, environment->strength);
}

/* Which file a model's name finds depends on all of these, and on where the model lies among them. */
static void add_companions(hasher *hash, const job_document *document) {
    add_number(hash, document->companion_count);
    for (size_t i = 0; i < document->companion_count; i++) {
        add_text(hash, document->companions[i].name);
        add_text(hash, document->companions[i].sha256.hex);
    }
    for (size_t i = 0; document->companion_count && i < document->file_count; i++) {
        if (!document_is_frames_file(document, i)) {
            add_text(hash, document->files[i].is_model ? document->files[i].path : "");
        }
    }
}

static void add_formula_images(hasher *hash, const job_document *document) {
    const formula_settings *settings = &document->view.formulas;
    const formula_spec *spec = &document->formulas;
    if (settings->count) {
        ADD_NUMBERS(hash, settings->precision, settings->is_scored, spec->target_file);
        add_array(hash, spec->input_files, spec->input_count, sizeof *spec->input_files);
    }
}

digest document_scene_digest(const job_document *document) {
    hasher hash;
    sha256_init(&hash);
    add_environment(&hash, &document->environment);
    add_number(&hash, document->material_count);
    for (size_t i = 0; i < document->material_count; i++) {
        add_material_spec(&hash, &document->materials[i]);
    }
    add_number(&hash, document->object_count);
    for (size_t i = 0; i < document->object_count; i++) {
        add_object(&hash, &document->objects[i]);
    }
    add_number(&hash, document->light_count);
    for (size_t i = 0; i < document->light_count; i++) {
        add_light(&hash, &document->lights[i]);
    }
    add_number(&hash, (double)(document->file_count - (document->frames.kind == FRAMES_FILE)));
    for (size_t i = 0; i < document->file_count; i++) {
        if (!document_is_frames_file(document, i)) {
            add_array(&hash, document->files[i].sha256.hex, sizeof(digest), 1);
        }
    }
    add_companions(&hash, document);
    add_text(&hash, document->frames.changes_scene ? document->frames.stocked.hex : NULL);
    add_formula_images(&hash, document);
    for (const kiln_error *doubt = document->doubts; doubt < document->doubts + DOUBT_KIND_COUNT; doubt++) {
        if (doubt->code) {
            add_text(&hash, doubt->message);
            add_text(&hash, doubt->pointer);
        }
    }
    return digest_finish(&hash);
}
