/* A C interface to Draco's decoder, which has none. Both C and C++ include this. */
#pragma once

#include "core/base/arena.h"
#include "core/base/file.h"
#include "core/import/gltf/array.h"

typedef struct {
    uint32_t id;
    gltf_array values; /* One for each vertex. It has no components if glTF lacks its number type. */
} draco_attribute;

typedef struct {
    gltf_array indices; /* Three for each triangle; none for a point cloud. */
    const draco_attribute *attributes;
    size_t attribute_count;
} draco_geometry;

/* The triangles or points that the data claims, of which a mesh has at least a third as many as vertices. The decoder
 * allocates on that claim. 0 if its head is damaged. */
size_t draco_claimed_size(byte_span packed);
bool draco_decode(byte_span packed, arena *memory, draco_geometry *out, kiln_error *error);
