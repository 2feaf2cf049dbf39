/* Nodes and primitives are laid out depth first. Each fork knows how many of both lie below it, so every subtree's
 * place is known before it is written, and threads can write them apart. */
#include "core/accel/wide_tree.h"

#include "core/accel/pairs.h"
#include "core/base/parallel.h"

#include <stdlib.h>

enum {
    MOST_TASKS = 1024,
    LEAST_SHARED_PRIMITIVES = 2048,
};

typedef struct {
    binary_branch branch;
    uint32_t node, level;
    uint32_t first_node, first_primitive; /* Of those below it. */
} subtree;

typedef struct {
    wide_tree *tree;
    const primitive *primitives;
    uint32_t task_primitives; /* A subtree of no more is left to a thread. */
    size_t task_count;
    subtree tasks[MOST_TASKS];
    uint32_t depths[MOST_TASKS];
} layout;

/* Greedily gives each child the slot whose corner of the box it lies most towards. */
static void assign_slots(float_box box, const binary_branch *children, int count, binary_branch slots[BVH_WIDTH]) {
    float fits[BVH_WIDTH][BVH_WIDTH];
    for (int child = 0; child < count; child++) {
        vec3 offset = v3_add(v3_sub(children[child].box.low, box.low), v3_sub(children[child].box.high, box.high));
        for (int slot = 0; slot < BVH_WIDTH; slot++) {
            fits[child][slot] = v3_dot(offset, v3(slot & 1 ? 1 : -1, slot & 2 ? 1 : -1, slot & 4 ? 1 : -1));
        }
    }
    bool placed[BVH_WIDTH] = {0};
    for (int round = 0; round < count; round++) {
        int best = 0;
        float best_fit = -INFINITY;
        for (int pair = 0; pair < count * BVH_WIDTH; pair++) {
            int child = pair / BVH_WIDTH;
            int slot = pair % BVH_WIDTH;
            if (!placed[child] && !slots[slot].node && fits[child][slot] > best_fit) {
                best = pair;
                best_fit = fits[child][slot];
            }
        }
        placed[best / BVH_WIDTH] = true;
        slots[best % BVH_WIDTH] = children[best / BVH_WIDTH];
    }
}

/* The grid reaches past the box by the margin, and by the rounding of its origin. */
static void fit_grid(bvh_node *node, float_box box) {
    dvec3 size = dvec3_sub(dvec3_from(box.high), dvec3_from(box.low));
    double side = dvec3_largest(size) + 0x1p-21 * v3_largest(v3_abs(box.low)) + 1e-20;
    node->scale = float_below((UINT8_MAX - 3 * BVH_MARGIN) * BVH_CELL / side);
    double margin = 1.01 * BVH_MARGIN * BVH_CELL;
    node->origin =
        vec3_below(dvec3_sub(dvec3_scale(dvec3_from(box.low), node->scale), (dvec3){margin, margin, margin}));
}

static double cells_to(const bvh_node *node, vec3 point, unsigned axis) {
    return ((double)v3_component(point, axis) * node->scale - v3_component(node->origin, axis)) / BVH_CELL;
}

static void write_box(bvh_node *node, int slot, float_box box) {
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t low = (uint32_t)(cells_to(node, box.low, axis) - BVH_MARGIN);
        uint32_t high = (uint32_t)(cells_to(node, box.high, axis) + BVH_MARGIN) + 1;
        node->planes[axis][slot % 4] |= (low | high << 16) << 8 * (slot / 4);
    }
}

/* A node with the children's boxes. They are left in `slots`. */
static bvh_node node_of(const binary_branch *children, int count, binary_branch slots[BVH_WIDTH]) {
    float_box box = children[0].box;
    for (int i = 1; i < count; i++) {
        box = float_box_join(box, children[i].box);
    }
    assign_slots(box, children, count, slots);
    bvh_node node = {0};
    fit_grid(&node, box);
    for (int slot = 0; slot < BVH_WIDTH; slot++) {
        if (slots[slot].node) {
            write_box(&node, slot, slots[slot].box);
        }
    }
    return node;
}

/* Returns the array, or NULL with the old one untouched. */
static void *with_room(void *items, size_t size, size_t needed, size_t *capacity) {
    if (needed <= *capacity) {
        return items;
    }
    void *grown = reallocarray(items, needed + *capacity / 2, size);
    *capacity = grown ? needed + *capacity / 2 : *capacity;
    return grown;
}

static bool make_room(wide_tree *tree, size_t node_count, size_t primitive_count, kiln_error *error) {
    bvh_node *nodes = with_room(tree->nodes, sizeof *nodes, node_count, &tree->node_capacity);
    tree->nodes = nodes ? nodes : tree->nodes;
    primitive *primitives = with_room(tree->primitives, sizeof *primitives, primitive_count, &tree->primitive_capacity);
    tree->primitives = primitives ? primitives : tree->primitives;
    return (nodes && primitives) || error_no_memory(error);
}

/* Returns the leaf's bits of a node's `contents`, as for slot 0. */
static uint32_t write_leaf(const binary_node *leaf, const primitive *primitives, primitive *out) {
    static_assert(BVH_LEAF_SIZE == 2, "a leaf is one primitive, a pair, or a fork of two primitives");
    if (binary_is_fork(leaf)) {
        for (int i = 0; i < 2; i++) {
            out[i] = primitives[((const binary_fork *)leaf)->branches[i].node->primitive];
        }
        return BVH_FIRST | BVH_SECOND;
    }
    if (leaf->count == 2) {
        pair_write(&primitives[leaf->primitive], &primitives[leaf->mate], out);
        return BVH_FIRST | BVH_MATE;
    }
    *out = primitives[leaf->primitive];
    return BVH_FIRST;
}

/* Those of a written leaf's bits that stand for something flat. */
static uint32_t flat_parts(uint32_t bits, const primitive *written) {
    if (bits & BVH_MATE) {
        return pair_is_flat(written) ? BVH_FIRST : 0;
    }
    const uint32_t not_flat = TAG_SPHERE | TAG_INSTANCE;
    return (written[0].tags & not_flat ? 0 : BVH_FIRST) |
           (bits & BVH_SECOND && !(written[1].tags & not_flat) ? BVH_SECOND : 0);
}

/* Writes the subtree's own node and that node's primitives. Returns how many subtrees it left in `below`. */
static size_t write_node(const layout *work, subtree parent, subtree below[BVH_WIDTH]) {
    binary_branch slots[BVH_WIDTH] = {0};
    binary_branch children[BVH_WIDTH];
    bvh_node node = node_of(children, binary_gather_children(parent.branch, children), slots);
    uint32_t next_node = node.first_node = parent.first_node;
    uint32_t next_primitive = node.first_primitive = parent.first_primitive;
    size_t count = 0;
    for (int slot = 0; slot < BVH_WIDTH; slot++) {
        const binary_node *child = slots[slot].node;
        if (child && binary_wide_node_count(child)) {
            node.contents |= 1u << (BVH_NODE_SHIFT + slot);
            below[count++] = (subtree){.branch = slots[slot], .node = next_node++, .level = parent.level + 1};
        } else if (child) {
            primitive *written = &work->tree->primitives[next_primitive];
            uint32_t bits = write_leaf(child, work->primitives, written);
            node.contents |= bits << bvh_leaf_shift(slot);
            node.flat |= flat_parts(bits, written) << bvh_leaf_shift(slot);
            next_primitive += child->count;
        }
    }
    work->tree->nodes[parent.node] = node;
    for (size_t i = count; i-- > 0;) {
        below[i].first_node = next_node;
        below[i].first_primitive = next_primitive;
        next_node += binary_wide_node_count(below[i].branch.node) - 1;
        next_primitive += below[i].branch.node->count;
    }
    return count;
}

/* Returns the deepest level, and stops at one past BVH_STACK_SIZE. With `delegates`, leaves small subtrees as tasks. */
static uint32_t write_subtree(layout *work, subtree top, bool delegates) {
    subtree stack[BVH_WIDTH * (BVH_STACK_SIZE + 1)];
    stack[0] = top;
    uint32_t depth = 0;
    for (size_t waiting = 1; waiting && depth <= BVH_STACK_SIZE;) {
        subtree next = stack[--waiting];
        depth = next.level > depth ? next.level : depth;
        uint32_t size = next.branch.node->count;
        if (delegates && size <= work->task_primitives && size > work->task_primitives / 64 &&
            work->task_count < MOST_TASKS) {
            work->tasks[work->task_count++] = next;
        } else {
            waiting += write_node(work, next, &stack[waiting]);
        }
    }
    return depth;
}

static void run_task(void *context, size_t index) {
    layout *work = context;
    work->depths[index] = write_subtree(work, work->tasks[index], false);
}

bool wide_tree_open(wide_tree *tree, size_t root_count, kiln_error *error) {
    tree->node_count = root_count;
    return make_room(tree, root_count + 1, 1, error);
}

bool wide_tree_add(wide_tree *tree, const binary_tree *binary, const primitive *primitives, uint32_t root,
                   uint32_t *levels, kiln_error *error) {
    const binary_node *top = binary->root.node;
    tree->nodes[root] = (bvh_node){0};
    if (!top) {
        return true;
    }
    subtree whole = {binary->root, root, 1, (uint32_t)tree->node_count, (uint32_t)tree->primitive_count};
    size_t node_count = tree->node_count + (binary_wide_node_count(top) ? binary_wide_node_count(top) - 1 : 0);
    if (!make_room(tree, node_count, tree->primitive_count + top->count, error)) {
        return false;
    }
    tree->node_count = node_count;
    tree->primitive_count += top->count;
    layout work = {.tree = tree, .primitives = primitives, .task_primitives = top->count / (MOST_TASKS / 16)};
    uint32_t depth = write_subtree(&work, whole, top->count > LEAST_SHARED_PRIMITIVES);
    parallel_for(work.task_count, 0, run_task, &work);
    for (size_t i = 0; i < work.task_count; i++) {
        depth = work.depths[i] > depth ? work.depths[i] : depth;
    }
    *levels = depth > *levels ? depth : *levels;
    return depth <= BVH_STACK_SIZE || wide_tree_refuse_depth(error);
}

void wide_tree_free(wide_tree *tree) {
    free(tree->nodes);
    free(tree->primitives);
}

static float_box box_of_node(const bvh_node *node) {
    double ends[2][3];
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t low = UINT8_MAX;
        uint32_t high = 0;
        for (int slot = 0; slot < BVH_WIDTH; slot++) {
            uint32_t planes = node->planes[axis][slot % 4] >> 8 * (slot / 4);
            bool is_used = node->contents & bvh_slot_bits(slot);
            low = is_used && (planes & 255) < low ? planes & 255 : low;
            high = is_used && (planes >> 16 & 255) > high ? planes >> 16 & 255 : high;
        }
        ends[0][axis] = (v3_component(node->origin, axis) + low * (double)BVH_CELL) / node->scale;
        ends[1][axis] = (v3_component(node->origin, axis) + high * (double)BVH_CELL) / node->scale;
    }
    return (float_box){vec3_below((dvec3){ends[0][0], ends[0][1], ends[0][2]}),
                       vec3_above((dvec3){ends[1][0], ends[1][1], ends[1][2]})};
}

bvh_node wide_tree_join(bvh_node roots[2], uint32_t first_node) {
    const binary_node marks[2] = {0};
    const bvh_node given[] = {roots[0], roots[1]};
    const binary_branch children[] = {{&marks[0], box_of_node(&given[0])}, {&marks[1], box_of_node(&given[1])}};
    binary_branch slots[BVH_WIDTH] = {0};
    bvh_node node = node_of(children, 2, slots);
    node.first_node = first_node;
    for (int slot = 0; slot < BVH_WIDTH; slot++) {
        if (slots[slot].node) {
            node.contents |= 1u << (BVH_NODE_SHIFT + slot);
            *roots++ = given[slots[slot].node - marks];
        }
    }
    return node;
}

bool wide_tree_refuse_depth(kiln_error *error) {
    return error_set(error, ERROR_TOO_LARGE,
                     "the shapes are nested over too many orders of magnitude for a GPU to trace; remove the smallest");
}
