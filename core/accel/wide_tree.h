/* Lays binary trees out as the nodes of core/kernel/bvh.h. */
#pragma once

#include "core/accel/binary_tree.h"

typedef struct {
    bvh_node *nodes;
    size_t node_count, node_capacity;
    primitive *primitives;
    size_t primitive_count, primitive_capacity;
} wide_tree;

/* Starts from {0}, and sets the first nodes aside as roots. */
bool wide_tree_open(wide_tree *tree, size_t root_count, kiln_error *error);
/* Raises `levels` to the depth of the new nodes. */
bool wide_tree_add(wide_tree *tree, const binary_tree *binary, const primitive *primitives, uint32_t root,
                   uint32_t *levels, kiln_error *error);
void wide_tree_free(wide_tree *tree);

/* The node above two roots, which it expects at `first_node` in the order that it leaves them in. */
bvh_node wide_tree_join(bvh_node roots[2], uint32_t first_node);

/* Returns false. */
bool wide_tree_refuse_depth(kiln_error *error);
