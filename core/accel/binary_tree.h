/* A binary BVH from Embree's SAH builder, with a primitive or a pair of triangles to a leaf. Each fork also knows the
 * cheapest way to lay its subtree out in wide nodes (Ylitie, Karras and Laine 2017, section 3.2). */
#pragma once

#include "core/accel/embree.h"
#include "core/accel/float_box.h"
#include "core/flatten/scene_file.h"
#include "core/kernel/bvh.h"

typedef struct {
    uint32_t count;     /* Of primitives below it. */
    uint32_t primitive; /* A leaf's, counted from the prototype's first. NO_INDEX in the head of a binary_fork. */
    uint32_t mate;      /* A leaf's second, if its count is 2. */
    float test_cost;    /* Of testing all of them, in visits to a wide node. */
} binary_node;

typedef struct {
    const binary_node *node;
    float_box box;
} binary_branch;

typedef struct {
    binary_node head;
    uint32_t wide_node_count; /* That it becomes in one slot, with those below it; 0 if it is a leaf there. */
    /* By the number of slots less 1: the least cost in that many, and how many of them the first branch takes, or 0 if
     * one slot fewer does as well. With all eight, it is opened up to become a node. */
    uint8_t first_slots[BVH_WIDTH];
    float costs[BVH_WIDTH - 1];
    binary_branch branches[2];
} binary_fork;

typedef struct {
    RTCBVH memory;
    binary_branch root; /* Its node is NULL if there are no primitives. */
} binary_tree;

/* Splitting triangles can make a better tree, and makes the build several times as long. */
typedef enum {
    SPLIT_NEVER,
    SPLIT_ONE_OF_MANY, /* The scene may have many trees like it. */
    SPLIT_ONLY_ONE,
} split_rule;

/* `primitives` starts at the prototype's first. */
bool binary_tree_build(RTCDevice embree, const prototype *run, const primitive *primitives, split_rule splits,
                       binary_tree *out, kiln_error *error);
/* Also after a build that failed. */
void binary_tree_free(binary_tree *tree);

/* Returns how many children the wide node for this branch has. */
int binary_gather_children(binary_branch parent, binary_branch children[BVH_WIDTH]);

static inline bool binary_is_fork(const binary_node *node) {
    return node->primitive == NO_INDEX;
}

static inline uint32_t binary_wide_node_count(const binary_node *node) {
    return binary_is_fork(node) ? ((const binary_fork *)node)->wide_node_count : 0;
}
