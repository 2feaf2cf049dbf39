#include "core/import/gltf/vertices.h"

#include "core/import/gltf/buffers.h"

#define DRACO_EXTENSION "KHR_draco_mesh_compression"

/* False, with no fault, if there is no such attribute. */
static bool open_attribute(gltf_reader *g, const gltf_vertices *vertices, const char *name, size_t least, size_t most,
                           gltf_accessor *out) {
    size_t index = gltf_link(g, gltf_member(vertices->json, "attributes"), name, GLTF_ACCESSORS);
    size_t id = gltf_size(g, vertices->draco_ids, name, GLTF_NONE);
    if (index == GLTF_NONE || id == GLTF_NONE) {
        return index != GLTF_NONE && gltf_accessor_open(g, index, least, most, out);
    }
    for (size_t i = 0; i < vertices->draco.attribute_count; i++) {
        const draco_attribute *found = &vertices->draco.attributes[i];
        if (found->id == id && found->values.components >= least && found->values.components <= most) {
            const cJSON *normalized = gltf_member(gltf_item(g, GLTF_ACCESSORS, index), "normalized");
            *out = (gltf_accessor){.dense = found->values, .normalized = cJSON_IsTrue(normalized)};
            return true;
        }
    }
    return gltf_fail(g, "its Draco data has no %s of the right type", name);
}

byte_span gltf_draco_data(gltf_reader *g, const cJSON *primitive) {
    const cJSON *json = gltf_extension(primitive, DRACO_EXTENSION);
    byte_span packed = {0};
    if (json && gltf_view(g, gltf_required_link(g, json, "bufferView", GLTF_VIEWS), &packed) && !packed.size) {
        gltf_fail(g, "its Draco data is empty");
    }
    return packed;
}

static bool decompress(gltf_reader *g, byte_span packed, gltf_vertices *vertices) {
    kiln_error cause;
    vertices->draco_ids = gltf_member(gltf_extension(vertices->json, DRACO_EXTENSION), "attributes");
    if (!draco_decode(packed, &vertices->scratch, &vertices->draco, &cause)) {
        return gltf_fail_with(g, &cause);
    }
    for (size_t i = 0; i < vertices->draco.attribute_count; i++) {
        g->bytes_held += vertices->draco.attributes[i].values.count * vertices->draco.attributes[i].values.stride;
    }
    return true;
}

bool gltf_vertices_open(gltf_reader *g, const cJSON *primitive, gltf_vertices *out) {
    *out = (gltf_vertices){.json = primitive};
    byte_span packed = gltf_draco_data(g, primitive);
    gltf_accessor positions = {0};
    if ((packed.size && !decompress(g, packed, out)) || !open_attribute(g, out, "POSITION", 3, 3, &positions)) {
        return false;
    }
    out->count = out->stored_count = positions.dense.count;
    return true;
}

/* Sets each vertex's numbers if `weight` is NULL, and otherwise adds that much of the accessor to them. */
static void gather(gltf_reader *g, const gltf_vertices *vertices, const gltf_accessor *accessor, const char *name,
                   const cJSON *weight, size_t width, float *out) {
    if (accessor->dense.count < vertices->stored_count) {
        gltf_fail(g, "%s has %zu elements for %zu vertices", name, accessor->dense.count, vertices->stored_count);
        return;
    }
    double absent = weight ? 0 : 1;
    double scale = weight ? weight->valuedouble : 1;
    for (size_t i = 0; i < vertices->count; i++) {
        double element[4] = {absent, absent, absent, absent};
        gltf_accessor_get(accessor, vertices->chosen ? vertices->chosen[i] : i, element);
        for (size_t k = 0; k < width; k++) {
            out[i * width + k] += (float)(scale * element[k]);
        }
    }
}

float *gltf_vertices_read(gltf_reader *g, const gltf_vertices *vertices, const char *name, size_t least, size_t width,
                          arena *memory) {
    gltf_accessor accessor = {0};
    if (!open_attribute(g, vertices, name, least, width, &accessor)) {
        return NULL;
    }
    float *numbers = gltf_alloc(g, memory, vertices->count, width * sizeof *numbers);
    if (!numbers) {
        return NULL;
    }
    gather(g, vertices, &accessor, name, NULL, width, numbers);
    const cJSON *target = gltf_first(g, vertices->json, "targets");
    for (const cJSON *weight = vertices->first_weight; weight && target; weight = weight->next, target = target->next) {
        size_t index = gltf_link(g, target, name, GLTF_ACCESSORS);
        if (weight->valuedouble != 0 && index != GLTF_NONE && gltf_accessor_open(g, index, 2, width, &accessor)) {
            gather(g, vertices, &accessor, name, weight, width, numbers);
        }
    }
    return g->failed ? NULL : numbers;
}
