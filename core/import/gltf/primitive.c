#include "core/import/gltf/primitive.h"

#include "core/base/integers.h"
#include "core/base/limits.h"
#include "core/import/gltf/materials.h"
#include "core/import/gltf/skin.h"

#include <stdio.h>

enum {
    MODE_POINTS = 0,
    MODE_TRIANGLES = 4,
    MODE_STRIP = 5,
    MODE_FAN = 6,
};

static size_t read_mode(gltf_reader *g, const cJSON *json) {
    size_t mode = gltf_size(g, json, "mode", MODE_TRIANGLES);
    if (mode > MODE_FAN) {
        gltf_fail(g, "%zu is not a \"mode\"", mode);
    }
    return mode;
}

/* The points or triangles that a run of indices makes. */
static size_t element_count(size_t mode, size_t index_count) {
    if (mode == MODE_STRIP || mode == MODE_FAN) {
        return index_count < 3 ? 0 : index_count - 2;
    }
    if (mode == MODE_TRIANGLES) {
        return index_count / 3;
    }
    return mode == MODE_POINTS ? index_count : 0;
}

/* Where in the run a corner is, counting three for each triangle. */
static size_t place_of_corner(size_t mode, size_t corner) {
    size_t triangle = corner / 3, k = corner % 3;
    if (mode == MODE_STRIP) {
        return triangle + (triangle % 2 && k ? 3 - k : k);
    }
    if (mode == MODE_FAN) {
        return k == 2 ? 0 : triangle + k + 1;
    }
    return corner;
}

size_t gltf_primitive_size(gltf_reader *g, const cJSON *json) {
    size_t positions = gltf_link(g, gltf_member(json, "attributes"), "POSITION", GLTF_ACCESSORS);
    size_t indices = gltf_link(g, json, "indices", GLTF_ACCESSORS);
    const cJSON *run = gltf_item(g, GLTF_ACCESSORS, indices == GLTF_NONE ? positions : indices);
    size_t size = element_count(read_mode(g, json), gltf_size(g, run, "count", 0));
    byte_span packed = gltf_draco_data(g, json);
    return packed.size ? greater(size, draco_claimed_size(packed)) : size;
}

bool gltf_is_skinned(gltf_reader *g, size_t mesh, const cJSON *posing_node) {
    const cJSON *first = gltf_first(g, gltf_item(g, GLTF_MESHES, mesh), "primitives");
    return gltf_member(posing_node, "skin") && gltf_member(gltf_member(first, "attributes"), "JOINTS_0");
}

/* One index for each point, or three for each triangle. */
static uint32_t *read_corners(gltf_reader *g, gltf_vertices *vertices, size_t mode, size_t *corner_count) {
    gltf_accessor run = {.dense.count = vertices->stored_count};
    size_t index = gltf_link(g, vertices->json, "indices", GLTF_ACCESSORS);
    if (vertices->draco.indices.count > 0 && mode != MODE_POINTS) {
        run.dense = vertices->draco.indices;
        mode = MODE_TRIANGLES;
    } else if (index != GLTF_NONE && !gltf_accessor_open(g, index, 1, 1, &run)) {
        return NULL;
    }
    size_t elements = element_count(mode, run.dense.count);
    gltf_check_count(g, elements, LIMIT_TRIANGLES, "triangles and points");
    *corner_count = mode == MODE_POINTS ? elements : 3 * elements;
    arena *memory = mode == MODE_POINTS ? &vertices->scratch : g->source->memory;
    uint32_t *corners = gltf_alloc(g, memory, *corner_count, sizeof *corners);
    for (size_t i = 0; corners && i < *corner_count; i++) {
        size_t place = place_of_corner(mode, i);
        double vertex = (double)place; /* Which a run with no components leaves as it is. */
        gltf_accessor_get(&run, place, &vertex);
        if (!(vertex >= 0 && vertex < (double)vertices->stored_count)) {
            gltf_fail(g, "a primitive uses vertex %.0f, but has only %zu", vertex, vertices->stored_count);
            return NULL;
        }
        corners[i] = (uint32_t)vertex;
    }
    return corners;
}

/* Keeps only the vertices in use, and renumbers the corners, since many primitives may share one long accessor. */
static bool choose_vertices(gltf_reader *g, gltf_vertices *vertices, uint32_t *corners, size_t corner_count) {
    if (g->vertex_slot_count < vertices->stored_count) {
        g->vertex_slot_count += vertices->stored_count + g->vertex_slot_count;
        g->vertex_slots = gltf_alloc(g, &g->scratch, g->vertex_slot_count, sizeof *g->vertex_slots);
    }
    size_t most = corner_count < vertices->stored_count ? corner_count : vertices->stored_count;
    uint32_t *chosen = gltf_alloc(g, &vertices->scratch, most, sizeof *chosen);
    if (!chosen) {
        return false;
    }
    uint32_t count = 0;
    for (size_t i = 0; i < corner_count; i++) {
        uint32_t *slot = &g->vertex_slots[corners[i]];
        if (*slot == 0) {
            chosen[count++] = corners[i];
            *slot = count;
        }
        corners[i] = *slot - 1;
    }
    for (size_t i = 0; i < count; i++) {
        g->vertex_slots[chosen[i]] = 0;
    }
    vertices->chosen = chosen;
    vertices->count = count;
    return true;
}

static dvec3 *read_positions(gltf_reader *g, const gltf_vertices *vertices) {
    arena scratch = {0};
    const float *numbers = gltf_vertices_read(g, vertices, "POSITION", 3, 3, &scratch);
    dvec3 *positions = gltf_alloc(g, g->source->memory, vertices->count, sizeof *positions);
    for (size_t i = 0; numbers && positions && i < vertices->count; i++) {
        positions[i] = (dvec3){numbers[3 * i], numbers[3 * i + 1], numbers[3 * i + 2]};
    }
    arena_free(&scratch);
    return positions;
}

/* glTF's v runs down the image. Its bitangents point up the image, which is towards our +v, so they keep their sign. */
static const float *read_uvs(gltf_reader *g, const gltf_vertices *vertices, size_t set) {
    char name[32];
    (void)snprintf(name, sizeof name, "TEXCOORD_%zu", set);
    float *uvs = set == GLTF_NONE ? NULL : gltf_vertices_read(g, vertices, name, 2, 2, g->source->memory);
    for (size_t i = 0; uvs && i < vertices->count; i++) {
        uvs[2 * i + 1] = 1 - uvs[2 * i + 1];
    }
    return uvs;
}

static const float *read_colors(gltf_reader *g, const gltf_vertices *vertices) {
    float *colors = gltf_vertices_read(g, vertices, "COLOR_0", 3, 4, g->source->memory);
    for (size_t i = 0; colors && i < 4 * vertices->count; i++) {
        colors[i] = colors[i] > 0 ? fminf(colors[i], 1) : 0;
    }
    return colors;
}

static bool ensure_tangents(gltf_reader *g, mesh_data *mesh) {
    kiln_error error;
    bool needs_them = !mesh->tangents && mesh->normals && mesh->uvs && mesh->triangle_count;
    return !needs_them || mesh_add_tangents(mesh, g->source->memory, &error) || gltf_fail_with(g, &error);
}

static bool read_part(gltf_reader *g, gltf_vertices *vertices, size_t mode, size_t skin, model_part *out) {
    size_t corner_count = 0;
    uint32_t *corners = read_corners(g, vertices, mode, &corner_count);
    if (!corners || corner_count == 0 || !choose_vertices(g, vertices, corners, corner_count)) {
        return !g->failed;
    }
    const gltf_material *material = gltf_use_material(g, gltf_link(g, vertices->json, "material", GLTF_MATERIALS));
    gltf_shape shape = {.positions = read_positions(g, vertices),
                        .normals = gltf_vertices_read(g, vertices, "NORMAL", 3, 3, g->source->memory)};
    if (shape.normals) {
        shape.tangents = gltf_vertices_read(g, vertices, "TANGENT", 3, 4, g->source->memory);
    }
    if (mode != MODE_POINTS) {
        shape.indices = corners;
        shape.triangle_count = corner_count / 3;
    }
    if (g->failed || (skin != GLTF_NONE && !gltf_apply_skin(g, skin, vertices, &shape))) {
        return false;
    }
    out->material = material->index;
    out->mesh = (mesh_data){.positions = shape.positions,
                            .normals = shape.normals,
                            .tangents = shape.tangents,
                            .uvs = read_uvs(g, vertices, material->uv_sets[0]),
                            .second_uvs = read_uvs(g, vertices, material->uv_sets[1]),
                            .colors = read_colors(g, vertices),
                            .vertex_count = vertices->count,
                            .indices = shape.indices,
                            .triangle_count = shape.triangle_count};
    return !g->failed && (!material->has_normal_map || ensure_tangents(g, &out->mesh));
}

bool gltf_read_primitive(gltf_reader *g, const cJSON *json, size_t mesh, const cJSON *posing_node, model_part *out) {
    size_t mode = read_mode(g, json);
    if (mode != MODE_POINTS && mode < MODE_TRIANGLES) {
        g->has_lines = true;
        return true;
    }
    if (!gltf_member(gltf_member(json, "attributes"), "POSITION")) {
        gltf_warn(g, "the model has a primitive with no positions, which is not drawn");
        return true;
    }
    size_t skin = gltf_is_skinned(g, mesh, posing_node) ? gltf_link(g, posing_node, "skin", GLTF_SKINS) : GLTF_NONE;
    const cJSON *weighted = gltf_member(posing_node, "weights") ? posing_node : gltf_item(g, GLTF_MESHES, mesh);
    gltf_vertices vertices;
    bool ok = gltf_vertices_open(g, json, &vertices);
    vertices.first_weight = gltf_first(g, weighted, "weights");
    ok = ok && read_part(g, &vertices, mode, skin, out);
    arena_free(&vertices.scratch);
    return ok;
}
