/* The BVH of a whole flat scene, as a GPU walks it. Each world and each prototype has a tree of its own. */
#pragma once

#include "core/accel/wide_tree.h"

/* The most levels that any tree of a world has, and any of a prototype. */
typedef struct {
    uint32_t world, prototype;
} tree_depths;

/* These start from an `out` of {0}, which the caller frees even if they fail. */
/* One world's or prototype's tree, with its root as node 0. Every `index` past the worlds' gives the same. */
bool scene_tree_of_run(RTCDevice embree, const prototype *run, const primitive *primitives, uint32_t index,
                       wide_tree *out, uint32_t *levels, kiln_error *error);
/* The root of each prototype is the node with its index, and the worlds are joined. */
bool scene_tree_build(RTCDevice embree, const scene_file *scene, wide_tree *out, tree_depths *depths,
                      kiln_error *error);

/* Gives the scene's node 0, from the roots of its worlds. It may rely on `roots`, as they are left, being at
 * `first_node`. Fails if the trees are too deep to walk. */
bool scene_tree_join(bvh_node roots[WORLD_COUNT], uint32_t first_node, tree_depths depths, bvh_node *top,
                     kiln_error *error);
