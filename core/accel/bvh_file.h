/* The BVH that GPUs traverse, built on the CPU from a scene file. The CPU device needs none: Embree builds its own. */
#pragma once

#include "core/base/file.h"

typedef enum {
    BVH_SECTION_NODES,
    BVH_SECTION_PRIMITIVES, /* In place of the scene file's: reordered, and some of them repeated. */
    BVH_SECTION_COUNT,
} bvh_section;

bool bvh_file_build(const char *scene_path, const char *bvh_path, kiln_error *error);

/* These work as sections_map and sections_peek do. */
bool bvh_file_map(const char *path, byte_span *file, byte_span sections[BVH_SECTION_COUNT], kiln_error *error);
bool bvh_file_peek(const char *path, byte_span *file, byte_span sections[BVH_SECTION_COUNT], kiln_error *error);
