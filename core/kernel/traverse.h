/* Walks the BVH in small steps, so that a GPU can choose which threads of a warp step next, and can stop between any
 * two. A ray's hit is the same whatever the other threads do.
 *
 * traversal_trace shows how the steps go together. The world's root is node 0. In a BVH, an instance's primitive has
 * the root of its prototype as its `index`. */
#pragma once

#include "core/kernel/boxes.h"
#include "core/kernel/intersect.h"
#include "core/kernel/motion.h"

/* Some of the nodes below one node. */
typedef struct {
    alignas(8) uint32_t first;
    uint32_t bits; /* All that the node has in the lowest byte, and those still to visit in the third. */
} bvh_group;

/* Some of the primitives of one node, by their bits in its `contents`. */
typedef struct {
    uint32_t first, present, waiting;
} bvh_leaves;

/* What a walk keeps in memory. */
typedef struct {
    bvh_group groups[BVH_STACK_SIZE];
    /* The walk in the world, while it is in an instance: */
    ray ray;
    bvh_group nodes;
    bvh_leaves primitives;
} traversal_memory;

/* The lowest `quick_levels` groups, which are the busiest, lie `quick_stride` apart in quicker memory. */
typedef struct {
    traversal_memory *memory;
    bvh_group *quick;
    uint32_t quick_levels, quick_stride;
} bvh_stack;

/* A mark names a leaf in the world: its node's `first_primitive`, and below that the number of its bit. */
enum {
    MARK_SHIFT = 5
};
#define NO_MARK UINT32_MAX

typedef struct {
    ray ray;               /* In the space of `instance`. */
    float stretch, shrink; /* The length of its direction, which is 1 in the world, and 1 over that. */
    box_probe probe;
    uint32_t left_first, left_bit; /* Of the leaf that the ray starts from. */
    bvh_group nodes;
    bvh_leaves primitives;
    bvh_leaves put_off; /* See traversal_look_ahead. */
    uint32_t depth;     /* Of the stack. */
    uint32_t instance;
    uint32_t instance_depth; /* The depth at which the instance is finished. */
    ray_hit hit;
    uint32_t hit_mark;
    uint32_t steps; /* Counted by traversal_trace only. */
} traversal;

KERNEL_FN bvh_group bvh_group_of(uint32_t first, uint32_t waiting, uint32_t present) {
    bvh_group result = {first, waiting << 16 | present};
    return result;
}

KERNEL_FN bool bvh_group_waits(bvh_group group) {
    return group.bits > 0xffff;
}

KERNEL_FN bvh_group *bvh_stack_quick(const bvh_stack *stack, uint32_t level) {
    uint32_t offset = level * stack->quick_stride;
    return &stack->quick[offset];
}

/* These two take their conditions along, so that a GPU needs no branch. */
KERNEL_FN void traversal_push_if(traversal *walk, const bvh_stack *stack, bool pushes) {
    if (pushes && walk->depth < stack->quick_levels) {
        *bvh_stack_quick(stack, walk->depth) = walk->nodes;
    }
    if (pushes && walk->depth >= stack->quick_levels) {
        stack->memory->groups[walk->depth] = walk->nodes;
    }
    walk->depth += pushes;
}

KERNEL_FN void traversal_pop_if(traversal *walk, const bvh_stack *stack, bool pops) {
    walk->depth -= pops;
    if (pops && walk->depth < stack->quick_levels) {
        walk->nodes = *bvh_stack_quick(stack, walk->depth);
    }
    if (pops && walk->depth >= stack->quick_levels) {
        walk->nodes = stack->memory->groups[walk->depth];
    }
}

KERNEL_FN void traversal_aim(traversal *walk, ray r, bool in_world) {
    walk->ray = r;
    walk->shrink = in_world ? 1 : inverse_sqrt(v3_dot(r.direction, r.direction));
    walk->stretch = in_world ? 1 : 1 / walk->shrink;
    walk->probe = box_probe_of(v3_scale(r.direction, walk->shrink));
}

/* A ray that starts from the hit with this mark need not be tested against that leaf, if it is flat. */
KERNEL_FN void traversal_start_from(traversal *walk, uint32_t mark) {
    walk->left_first = mark >> MARK_SHIFT;
    walk->left_bit = 1u << (mark & 31);
}

/* The children of the node that have a bit in `hits` are the next to visit. */
KERNEL_FN void traversal_open(traversal *walk, const bvh_node *node, uint32_t hits, uint32_t features) {
    if (!(features & HINT_NO_TRIANGLES) && node->first_primitive == walk->left_first) {
        hits &= ~(walk->left_bit & node->flat);
    }
    walk->nodes =
        bvh_group_of(node->first_node, hits >> BVH_NODE_SHIFT & 0xff, node->contents >> BVH_NODE_SHIFT & 0xff);
    bvh_leaves leaves = {node->first_primitive, node->contents & ~BVH_NODE_BITS, hits & ~BVH_NODE_BITS};
    walk->primitives = leaves;
}

/* The node that every walk opens first, with all its children. That is the root if it is not worth a visit, as when it
 * holds a ground and a node with all the rest. Otherwise it is one above the root. */
KERNEL_FN bvh_node traversal_top(const bvh_node *nodes) {
    bvh_node top = nodes[0];
    if (count_bits(top.contents & ~BVH_MATE_BITS) != 2 || !(top.contents & BVH_NODE_BITS)) {
        top.contents = 1 << BVH_NODE_SHIFT;
        top.first_node = 0;
    }
    return top;
}

/* The walk must have its mark, and must also be aimed, with a direction that is a unit, and be given a time. */
KERNEL_FN void traversal_begin(traversal *walk, const bvh_node *top, float t_end, uint32_t features) {
    traversal_open(walk, top, top->contents & ~BVH_MATE_BITS, features);
    walk->depth = 0;
    walk->instance = NO_INDEX;
    walk->hit.t = t_end;
    walk->hit.primitive = NO_INDEX;
    walk->hit.instance = NO_INDEX;
}

KERNEL_FN bool traversal_has_primitive(const traversal *walk) {
    return walk->primitives.waiting != 0;
}

KERNEL_FN void traversal_visit_node(traversal *walk, const bvh_stack *stack, const bvh_node *nodes, uint32_t features) {
    uint32_t nearest = box_probe_nearest(&walk->probe, walk->nodes.bits);
    bvh_node node = nodes[walk->nodes.first + count_bits(walk->nodes.bits & ((nearest >> 16) - 1))];
    walk->nodes.bits ^= nearest;
    traversal_push_if(walk, stack, bvh_group_waits(walk->nodes));
    bool scaled = features & FEATURE_INSTANCES;
    uint32_t hits = box_probe_hits(&walk->probe, &node, walk->ray.origin,
                                   scaled ? v3_scale(walk->ray.direction, walk->shrink) : walk->ray.direction,
                                   scaled ? walk->hit.t * walk->stretch : walk->hit.t);
    traversal_open(walk, &node, hits, features);
}

/* Call this after each test, if the walk looks ahead. */
KERNEL_FN void traversal_catch_up(traversal *walk) {
    if (!traversal_has_primitive(walk)) {
        walk->primitives = walk->put_off;
        walk->put_off.waiting = 0;
    }
}

/* In place of traversal_visit_node and traversal_advance: visits a node while the primitives of an earlier one still
 * wait for their test, unless those of two do (Aila and Laine 2009).
 *
 * The steps then depend on other threads, so this is only for spheres in the world. Their hits are always in their
 * boxes, and the nearest is the same in any order. Rounding can put a grazing hit of a triangle before its box. */
KERNEL_FN void traversal_look_ahead(traversal *walk, const bvh_stack *stack, const bvh_node *nodes, uint32_t features) {
    if (bvh_group_waits(walk->nodes) && !walk->put_off.waiting) {
        walk->put_off = walk->primitives;
        traversal_visit_node(walk, stack, nodes, features);
        traversal_catch_up(walk);
        traversal_pop_if(walk, stack, !bvh_group_waits(walk->nodes) && walk->depth);
    }
}

KERNEL_FN void traversal_remember_world(const traversal *walk, traversal_memory *memory) {
    memory->ray = walk->ray;
    memory->nodes = walk->nodes;
    memory->primitives = walk->primitives;
}

KERNEL_FN void traversal_enter_instance(traversal *walk, traversal_memory *memory, const scene_view *scene,
                                        uint32_t features, const primitive *entry) {
    traversal_remember_world(walk, memory);
    walk->instance = entry->link;
    walk->instance_depth = walk->depth;
    transform to_object = instance_at(scene, features, entry->link, walk->hit.time).to_object;
    traversal_aim(walk, ray_transform(&to_object, walk->ray), false);
    walk->nodes = bvh_group_of(entry->index, 1, 1);
    walk->primitives.waiting = 0;
}

KERNEL_FN void traversal_leave_instance(traversal *walk, const traversal_memory *memory) {
    traversal_aim(walk, memory->ray, true);
    walk->nodes = memory->nodes;
    walk->primitives = memory->primitives;
    walk->instance = NO_INDEX;
}

/* A primitive that is being tested. */
typedef struct {
    uint32_t place;
    uint32_t bit; /* Of its leaf. */
} leaf_entry;

KERNEL_FN bool traversal_wins_tie(const traversal *walk, const scene_view *scene, uint32_t features, uint32_t place) {
    bool instanced = features & FEATURE_INSTANCES;
    return walk->hit.primitive != NO_INDEX &&
           hit_rank(instanced ? walk->instance : NO_INDEX, scene->primitives[place].index) <
               hit_rank(instanced ? walk->hit.instance : NO_INDEX, scene->primitives[walk->hit.primitive].index);
}

KERNEL_FN void traversal_offer(traversal *walk, const scene_view *scene, uint32_t features, leaf_entry entry, float t,
                               vec2 weights) {
    bool wins = t > 0 && t < walk->hit.t;
    if (__builtin_expect(t == walk->hit.t, false)) {
        wins = traversal_wins_tie(walk, scene, features, entry.place);
    }
    if (wins) {
        uint32_t instance_index = features & FEATURE_INSTANCES ? walk->instance : NO_INDEX;
        ray_hit hit = {t, weights, entry.place, instance_index, walk->hit.time};
        walk->hit = hit;
        uint32_t first = walk->primitives.first;
        bool can_be_marked = instance_index == NO_INDEX && first < NO_MARK >> MARK_SHIFT;
        walk->hit_mark = can_be_marked ? first << MARK_SHIFT | count_bits(entry.bit - 1) : NO_MARK;
    }
}

/* A ray seldom pierces both, so the two share the code for the distance. */
KERNEL_FN void traversal_test_triangles(traversal *walk, const scene_view *scene, uint32_t features, leaf_entry entry,
                                        const primitive *first, bool has_mate, vec3 apex) {
    pair_areas both = intersect_pair(walk->ray, first, apex);
    bool in_first = triangle_is_pierced(both.areas);
    bool in_mate = triangle_is_pierced(both.mate_areas);
    KERNEL_ROLLED
    for (in_mate &= has_mate; in_first || in_mate; in_first = false) {
        vec2 weights;
        vec3 areas = in_first ? both.areas : both.mate_areas;
        float t = triangle_distance(walk->ray, in_first ? first->a : apex, first->b, first->c, areas, &weights);
        leaf_entry pierced = {entry.place + !in_first, entry.bit};
        traversal_offer(walk, scene, features, pierced, t, weights);
        in_mate &= in_first;
    }
}

/* With `any_hit`, the first hit ends the walk. */
KERNEL_FN void traversal_test_primitive(traversal *walk, const bvh_stack *stack, const scene_view *scene,
                                        uint32_t features, bool any_hit) {
    bvh_leaves *leaves = &walk->primitives;
    uint32_t bit = leaves->waiting & -leaves->waiting;
    leaves->waiting ^= bit;
    leaf_entry entry = {leaves->first + count_bits(leaves->present & (bit - 1)), bit};
    bool has_mate = bit * BVH_MATE & leaves->present & BVH_MATE_BITS;
    primitive candidate = scene->primitives[entry.place];
    primitive mate = scene->primitives[entry.place + has_mate];
    if (features & FEATURE_INSTANCES && candidate.tags & TAG_INSTANCE) {
        traversal_enter_instance(walk, stack->memory, scene, features, &candidate);
        return;
    }
    if (primitive_is_sphere(&candidate, features)) {
        traversal_offer(walk, scene, features, entry, intersect_sphere(walk->ray, candidate.a, candidate.b.x),
                        v2(0, 0));
    } else {
        traversal_test_triangles(walk, scene, features, entry, &candidate, has_mate, mate.a);
    }
    if (any_hit && walk->hit.primitive != NO_INDEX) {
        walk->nodes.bits = walk->primitives.waiting = walk->put_off.waiting = walk->depth = 0;
        walk->instance = NO_INDEX;
    }
}

KERNEL_FN bool traversal_has_step(const traversal *walk) {
    return bvh_group_waits(walk->nodes) || traversal_has_primitive(walk);
}

/* Finds the next step. Returns false if there is none, and `hit` is final. */
KERNEL_FN bool traversal_advance(traversal *walk, const bvh_stack *stack, uint32_t features) {
    if (features & FEATURE_INSTANCES && !traversal_has_step(walk) && walk->instance != NO_INDEX &&
        walk->depth == walk->instance_depth) {
        traversal_leave_instance(walk, stack->memory);
    }
    bool has_step = traversal_has_step(walk);
    bool pops = !has_step && walk->depth;
    traversal_pop_if(walk, stack, pops);
    return has_step || pops;
}

/* A whole walk, for a thread on its own. */
typedef struct {
    ray ray; /* Its direction is a unit. */
    float t_end, time;
    uint32_t mark; /* Of the hit that it starts from, or NO_MARK. */
    bool any_hit;
} walk_order;

KERNEL_FN traversal traversal_trace(const scene_view *scene, const bvh_node *nodes, walk_order order) {
    traversal_memory memory;
    bvh_stack stack = {&memory, memory.groups, 0, 0};
    traversal walk = KERNEL_ZEROS;
    bvh_node top = traversal_top(nodes);
    traversal_aim(&walk, order.ray, true);
    traversal_start_from(&walk, order.mark);
    traversal_begin(&walk, &top, order.t_end, FEATURE_ALL);
    walk.hit.time = order.time;
    traversal_remember_world(&walk, &memory); /* Or GCC would fear that it is read unset. */
    do {
        walk.steps++;
        if (traversal_has_primitive(&walk)) {
            traversal_test_primitive(&walk, &stack, scene, FEATURE_ALL, order.any_hit);
        } else {
            traversal_visit_node(&walk, &stack, nodes, FEATURE_ALL);
        }
    } while (traversal_advance(&walk, &stack, FEATURE_ALL));
    return walk;
}
