/* Materials and their images, which join the model when a primitive first uses them. */
#pragma once

#include "core/import/gltf/reader.h"

typedef struct gltf_material {
    bool is_read;
    uint32_t index;    /* Into the model's materials. */
    size_t uv_sets[2]; /* The TEXCOORD_n that become our two. The second may be GLTF_NONE. */
    bool has_normal_map;
} gltf_material;

bool gltf_prepare_materials(gltf_reader *g);

/* GLTF_NONE gives glTF's default material. Never NULL, even after a fault. */
const gltf_material *gltf_use_material(gltf_reader *g, size_t index);
