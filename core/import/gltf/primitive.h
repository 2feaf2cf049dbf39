/* One primitive of a mesh, as a part. A `posing_node` may give it a skin or morph weights, or be NULL. */
#pragma once

#include "core/import/gltf/reader.h"

/* The triangles or points that its JSON or its Draco data claims. */
size_t gltf_primitive_size(gltf_reader *g, const cJSON *json);

bool gltf_is_skinned(gltf_reader *g, size_t mesh, const cJSON *posing_node);

/* Sets the part's mesh and material. The mesh has no vertices if there is nothing to draw. */
bool gltf_read_primitive(gltf_reader *g, const cJSON *json, size_t mesh, const cJSON *posing_node, model_part *out);
