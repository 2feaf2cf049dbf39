/* A compressed BVH with eight children to a node, after Ylitie, Karras and Laine 2017.
 *
 * A child is a node or a leaf of up to two primitives. Slot s holds the child that lies towards +X if bit 0 of s is
 * set, +Y for bit 1 and +Z for bit 2, so the signs of a ray's direction order the children without sorting. */
#pragma once

#include "core/kernel/scene.h"

enum {
    BVH_WIDTH = 8,
    BVH_LEAF_SIZE = 2,
    BVH_STACK_SIZE = 48, /* The most levels of nodes. A builder refuses a tree that has more. */
    BVH_NODE_SHIFT = 12, /* See `contents`. */
    BVH_NODE_BITS = 0xff << BVH_NODE_SHIFT,
};

/* A slot's three bits for its primitives. */
enum {
    BVH_FIRST = 1,
    BVH_MATE = 2, /* The first is a triangle, and the next is tested with it. See intersect_pair. */
    BVH_SECOND = 4,
};
#define BVH_MATE_BITS (BVH_MATE * 0x24900249u)

#define BVH_CELL 0x1p-20f /* The side of a grid's cell, in the grid's units. */
#define BVH_MARGIN 0.51   /* The cells by which a box reaches past what it holds. See boxes.h. */

/* The boxes lie on a grid of cubic cells. The plane with the byte q is at (origin + q * BVH_CELL) / scale. */
typedef struct {
    alignas(16) vec3 origin;
    float scale;
    uint32_t contents;        /* Bit BVH_NODE_SHIFT + s if slot s is a node; around those, one for each primitive. */
    uint32_t first_node;      /* Its nodes follow each other in the order of their slots, */
    uint32_t first_primitive; /* and so do its primitives. */
    uint32_t
        flat; /* The bits of the leaves that lie in one plane, so that a ray which leaves one cannot hit it again. */
    uint32_t planes[3][4]; /* By axis and by s below 4, the bytes of: the low planes of s and s + 4, then the high. */
} bvh_node;
static_assert(sizeof(bvh_node) == 80, "five loads");

/* Where a slot's primitives start in `contents`. All the bits of slots 0 to 3 are in its low half. */
KERNEL_FN uint32_t bvh_leaf_shift(int slot) {
    return 3 * slot + (slot < BVH_WIDTH / 2 ? 0 : BVH_WIDTH);
}

/* Those that stand for a step of the walk. */
KERNEL_FN uint32_t bvh_slot_bits(int slot) {
    return (uint32_t)(BVH_FIRST | BVH_SECOND) << bvh_leaf_shift(slot) | 1u << (BVH_NODE_SHIFT + slot);
}
