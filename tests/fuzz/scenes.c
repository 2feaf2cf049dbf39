#include "tests/fuzz/scenes.h"

#include "core/accel/bvh_file.h"
#include "core/flatten/flatten.h"
#include "core/flatten/model_info.h"
#include "core/flatten/scene_file.h"
#include "core/import/companions.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum {
    MOST_FLATTENED = 2000 /* Vertices, times their copies. */
};

static const char RADIANCE[] = "#?RGBE\n\n-Y 1 +X 2\nabc\x80zyx\x81";
const byte_span FUZZ_IMAGE = {(const uint8_t *)RADIANCE, sizeof RADIANCE - 1};

static bool is_finite(const transform *matrix) {
    double sum = 0;
    for (int i = 0; i < 3; i++) {
        sum += dvec3_length(dvec3_from(matrix->rows[i].xyz)) + matrix->rows[i].w;
    }
    return isfinite(sum);
}

void fuzz_flatten(const job_document *document, bool with_bvh) {
    error_list warnings = {0};
    kiln_error error = {0};
    bool ok = fuzz_outcome(flatten_scene(document, ".", "scene", &warnings, &error), &error);
    if (!fuzz_outcomes(true, &warnings) || !ok) {
        return;
    }
    scene_file scene;
    REQUIRE(scene_file_open("scene", &scene, &error));
    for (const prototype *run = scene.prototypes; run < scene.prototypes + scene.prototype_count; run++) {
        REQUIRE(run->first + prototype_size(run) <= scene.sections[SECTION_PRIMITIVES].size / sizeof(primitive));
        for (size_t i = 0; i < prototype_size(run); i++) {
            dbox box = primitive_bounds(scene_file_run(&scene, (size_t)(run - scene.prototypes)) + i);
            REQUIRE(isfinite(dvec3_length(box.min) + dvec3_length(box.max)));
        }
    }
    const instance *copies = (const instance *)scene.sections[SECTION_INSTANCES].data;
    for (size_t i = 0; i < scene.sections[SECTION_INSTANCES].size / sizeof *copies; i++) {
        REQUIRE(is_finite(&copies[i].to_world) && is_finite(&copies[i].to_object));
    }
    scene_file_close(&scene);
    if (with_bvh) {
        fuzz_outcome(bvh_file_build("scene", "bvh", &error), &error);
    }
}

static bool open_other(void *context, const char *path, byte_span *out, kiln_error *error) {
    if (strstr(path, "absent")) {
        return error_set(error, ERROR_NOT_FOUND, "%s was not sent", path);
    }
    *out = strstr(path, "image") ? FUZZ_IMAGE : *(const byte_span *)context;
    return true;
}

static void touch_floats(const float *numbers, size_t count) {
    fuzz_touch(numbers, numbers ? count * sizeof *numbers : 0);
}

static void check_mesh(const mesh_data *mesh) {
    fuzz_touch(mesh->positions, mesh->vertex_count * sizeof *mesh->positions);
    touch_floats(mesh->normals, 3 * mesh->vertex_count);
    touch_floats(mesh->uvs, 2 * mesh->vertex_count);
    touch_floats(mesh->second_uvs, 2 * mesh->vertex_count);
    touch_floats(mesh->tangents, 4 * mesh->vertex_count);
    touch_floats(mesh->values, mesh->vertex_count);
    for (size_t i = 0; mesh->colors && i < 4 * mesh->vertex_count; i++) {
        REQUIRE(mesh->colors[i] >= 0 && mesh->colors[i] <= 1);
    }
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        REQUIRE(mesh->indices[i] < mesh->vertex_count);
    }
}

/* Returns its size, as MOST_FLATTENED counts. */
static size_t check_model(const model_data *model) {
    size_t size = 0;
    for (const model_part *part = model->parts; part && part < model->parts + model->part_count; part++) {
        check_mesh(&part->mesh);
        REQUIRE(part->material == NO_MATERIAL || part->material < model->material_count);
        fuzz_touch(part->placements, part->placement_count * sizeof *part->placements);
        size += part->mesh.vertex_count * part->placement_count;
    }
    for (size_t i = 0; i < model->material_count; i++) {
        const texture_map *maps = model->materials[i].spec.maps;
        fuzz_require_text(model->materials[i].name);
        for (size_t slot = 0; maps && slot < MAP_COUNT; slot++) {
            REQUIRE(!maps[slot].used || maps[slot].file < model->image_count);
        }
    }
    for (size_t i = 0; i < model->image_count; i++) {
        fuzz_require_text(model->images[i].name);
        fuzz_touch(model->images[i].bytes.data, model->images[i].bytes.size);
    }
    return size;
}

static void flatten_model(byte_span file, byte_span other) {
    static const char *const DOCUMENTS[] = {
        "{\"objects\": [{\"type\": \"mesh\", \"file\": \"model\"}]}",
        "{\"objects\": [{\"type\": \"mesh\", \"file\": \"model\", \"smooth\": true, \"fit\": 1, \"rest\": 0}]}",
        "{\"objects\": [{\"type\": \"points\", \"file\": \"model\", \"up\": \"z\", \"instances\": [{}, {}]}]}",
    };
    static const sent_file FILES[] = {{"model", {"model"}}, {"other", {"other"}}, {"image", {"image"}}};
    fuzz_write("model", file);
    fuzz_write("other", other);
    fuzz_write("image", FUZZ_IMAGE);
    const char *text = DOCUMENTS[file.size % 3];
    error_list errors = {0};
    job_document *document = document_parse(SPAN_OF(text, strlen(text)), NULL, 0, &errors);
    REQUIRE(document && document_bind_files(document, FILES, 3, &errors));
    fuzz_flatten(document, file.size % 16 == 1);
    document_free(document);
}

void fuzz_model(byte_span file, byte_span other, arena *memory) {
    error_list warnings = {0};
    kiln_error error = {0};
    model_data model;
    const char *attribute = memmem(file.data, file.size, "heat", 4) ? "heat" : NULL;
    const model_source source = {open_other, &other, attribute, memory, &warnings};
    fuzz_outcome(companions_open(file, &source, &error), &error);
    bool ok = fuzz_outcome(model_import(file, &source, &model, &error), &error);
    if (!fuzz_outcomes(true, &warnings) || !ok || check_model(&model) > MOST_FLATTENED) {
        return;
    }
    if (file.size % 4) {
        flatten_model(file, other);
    } else {
        char *description = model_info(file, &error);
        if (fuzz_outcome(description, &error)) {
            fuzz_require_text(description);
        }
        free(description);
    }
}
