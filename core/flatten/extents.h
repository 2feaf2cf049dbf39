/* Finds the exact box of a large mesh under any transform without visiting most of its vertices. */
#pragma once

#include "core/base/box.h"
#include "core/import/mesh.h"

struct extent_tree {
    const dvec3 *points; /* Near ones lie together. */
    size_t point_count;
    const dbox *boxes; /* A binary heap from index 1, whose second half bounds the points in equal runs. */
    size_t box_count;
};

/* Of the vertices that mesh_bounds counts. NULL if memory is short. */
const extent_tree *extents_build(const mesh_data *mesh, bool as_points, arena *memory);
/* The same numbers as a visit to every point gives. */
dbox extents_bounds(const extent_tree *tree, const affine *placement);
