/* The CPU's BVH: a node has a child for each SIMD lane, and a leaf up to that many shapes. So a tree is walked only by
 * the build that made it. */
#pragma once

#include "core/accel/embree.h"
#include "core/device/cpu/builds.h"
#include "core/flatten/scene_file.h"

enum {
    TREE_WIDTH = LANE_COUNT,
    TREE_ALIGNMENT = 64,
    LINK_KIND_MASK = 7,
    TREE_SPHERE_ROWS = 4,    /* The centre and the radius. */
    TREE_TRIANGLE_ROWS = 12, /* For each axis, the three corners; then the normal. */
};

typedef enum {
    LINK_NONE,
    LINK_NODE,
    LINK_TRIANGLES,
    LINK_SPHERES,
    LINK_INSTANCE,
    LINK_KIND_COUNT,
} link_kind;

/* Its kind in the lowest three bits, a leaf's count less 1 in the next four, and above them twice an address, or an
 * instance's index.
 *
 * A leaf of n shapes is their n indices, rising, and then rows of n floats. A whole register can be read from any row.
 */
typedef uintptr_t tree_link;

typedef struct {
    alignas(TREE_ALIGNMENT) float planes[3][2][TREE_WIDTH]; /* By axis, then low and high. */
    tree_link children[TREE_WIDTH];
} tree_node;

static inline link_kind link_kind_of(tree_link link) {
    return link & LINK_KIND_MASK;
}

static inline size_t link_count(tree_link link) {
    return (link >> 3 & 15) + 1;
}

static inline void *link_address(tree_link link) {
    return (void *)(link >> 1 & -(uintptr_t)TREE_ALIGNMENT); // NOLINT(performance-no-int-to-ptr)
}

static inline uint32_t link_instance(tree_link link) {
    return (link >> 1) / TREE_ALIGNMENT;
}

typedef struct {
    RTCBVH memory;
    tree_link root;      /* LINK_NONE if it is empty. */
    uint32_t stack_size; /* The most links that can wait during a walk. */
} tree;

/* `primitives` starts at the prototype's first. A failure leaves `out` empty. */
typedef bool tree_builder(RTCDevice embree, const prototype *run, const primitive *primitives, tree *out,
                          kiln_error *error);
tree_builder EVERY_BUILD(tree_build);

/* Leaves it empty. */
static inline void tree_free(tree *built) {
    if (built->memory) {
        rtcReleaseBVH(built->memory);
    }
    *built = (tree){0};
}
