#include "core/accel/binary_tree.h"

#include "core/accel/pairs.h"
#include "core/accel/split.h"

#include <stdlib.h>

/* What a test costs a GPU, in visits to a wide node. */
#define SHAPE_COST 1.0f
#define INSTANCE_COST 8.0f
/* A fork that is less than this part of a node's side is not opened up in it: the node's grid would blur its parts. */
#define LEAST_OPENED_SIDE 0.04f

enum {
    ALWAYS_SPLIT_TRIANGLES = 50000,
    ALWAYS_SPLIT_OF_MANY = 4096,
    SAMPLE_SIZE = 4096,
    LOOSE_BOX_RATIO = 32,
};

static void *create_leaf(RTCThreadLocalAllocator allocator, const struct RTCBuildPrimitive *pieces, size_t count,
                         void *context) {
    (void)count;
    uint32_t mate = ((const piece_source *)context)->mates[pieces->primID];
    binary_node *leaf = rtcThreadLocalAlloc(allocator, sizeof *leaf, alignof(binary_node));
    if (leaf) {
        *leaf = (binary_node){mate == NO_INDEX ? 1 : 2, pieces->primID, mate,
                              pieces->geomID & 1 ? INSTANCE_COST : SHAPE_COST};
    }
    return leaf;
}

static void *create_fork(RTCThreadLocalAllocator allocator, unsigned count, void *context) {
    (void)count;
    (void)context;
    return rtcThreadLocalAlloc(allocator, sizeof(binary_fork), alignof(binary_fork));
}

static void set_boxes(void *node, const struct RTCBounds **bounds, unsigned count, void *context) {
    (void)context;
    for (unsigned i = 0; node && i < count; i++) {
        ((binary_fork *)node)->branches[i].box =
            (float_box){v3(bounds[i]->lower_x, bounds[i]->lower_y, bounds[i]->lower_z),
                        v3(bounds[i]->upper_x, bounds[i]->upper_y, bounds[i]->upper_z)};
    }
}

static float branch_cost(const binary_branch *branch, int slots) {
    return binary_is_fork(branch->node) ? ((const binary_fork *)branch->node)->costs[slots - 1]
                                        : float_box_half_area(branch->box) * branch->node->test_cost;
}

/* Finds the best way to deal this many slots out to the two branches, and returns its cost. */
static float deal_slots(binary_fork *fork, int slots) {
    float least = 0;
    for (int first = 1; first < slots; first++) {
        float cost = branch_cost(&fork->branches[0], first) + branch_cost(&fork->branches[1], slots - first);
        if (first == 1 || cost < least) {
            least = cost;
            fork->first_slots[slots - 1] = (uint8_t)first;
        }
    }
    return least;
}

static float_box box_of_fork(const binary_node *head) {
    const binary_branch *branches = ((const binary_fork *)head)->branches;
    return float_box_join(branches[0].box, branches[1].box);
}

int binary_gather_children(binary_branch parent, binary_branch children[BVH_WIDTH]) {
    int slots[BVH_WIDTH] = {BVH_WIDTH};
    int count = 1;
    children[0] = parent;
    children[0].box = binary_is_fork(parent.node) ? box_of_fork(parent.node) : parent.box;
    float least_side = LEAST_OPENED_SIDE * float_box_longest_side(children[0].box);
    for (int i = 0; i < count; i++) {
        while (slots[i] > 1 && binary_is_fork(children[i].node) &&
               float_box_longest_side(children[i].box) >= least_side) {
            const binary_fork *fork = (const binary_fork *)children[i].node;
            int first = fork->first_slots[slots[i] - 1];
            if (first) {
                children[i] = fork->branches[0];
                children[count] = fork->branches[1];
                slots[count++] = slots[i] - first;
            }
            slots[i] = first ? first : slots[i] - 1;
        }
    }
    return count;
}

static uint32_t count_wide_nodes(const binary_fork *fork) {
    binary_branch children[BVH_WIDTH];
    uint32_t count = 1;
    for (int i = binary_gather_children((binary_branch){.node = &fork->head}, children); i-- > 0;) {
        count += binary_wide_node_count(children[i].node);
    }
    return count;
}

/* Embree calls this once both subtrees are whole. */
static void set_branches(void *node, void **children, unsigned count, void *context) {
    (void)count;
    (void)context;
    binary_fork *fork = node;
    const binary_node *first = children[0];
    const binary_node *second = children[1];
    if (!fork || !first || !second) {
        return;
    }
    fork->branches[0].node = first;
    fork->branches[1].node = second;
    fork->head = (binary_node){first->count + second->count, NO_INDEX, NO_INDEX, first->test_cost + second->test_cost};

    float area = float_box_half_area(box_of_fork(&fork->head));
    float as_node = area + deal_slots(fork, BVH_WIDTH);
    float as_leaf = area * fork->head.test_cost;
    bool is_wide_leaf = fork->head.count <= BVH_LEAF_SIZE && as_leaf <= as_node;
    fork->costs[0] = is_wide_leaf ? as_leaf : as_node;
    fork->first_slots[0] = 0;
    for (int slots = 2; slots < BVH_WIDTH; slots++) {
        float cost = deal_slots(fork, slots);
        fork->costs[slots - 1] = min_f(cost, fork->costs[slots - 2]);
        if (cost > fork->costs[slots - 2]) {
            fork->first_slots[slots - 1] = 0;
        }
    }
    fork->wide_node_count = is_wide_leaf ? 0 : count_wide_nodes(fork);
}

/* Looking for splits makes a build several times as long. A scan or a fine grid gains nothing by them, so a large mesh
 * is split only if a sample finds many boxes far larger than the typical triangle. */
static bool is_worth_splitting(const prototype *run, const primitive *primitives, split_rule rule) {
    if (run->triangle_count <= (rule == SPLIT_ONLY_ONE ? ALWAYS_SPLIT_TRIANGLES : ALWAYS_SPLIT_OF_MANY)) {
        return run->triangle_count > 0;
    }
    float box_areas[SAMPLE_SIZE];
    double log_area = 0;
    for (uint32_t i = 0; i < SAMPLE_SIZE; i++) {
        const primitive *shape = &primitives[(uint64_t)(i * 2654435769u) * run->triangle_count >> 32];
        dvec3 normal = dvec3_cross(dvec3_from(v3_sub(shape->b, shape->a)), dvec3_from(v3_sub(shape->c, shape->a)));
        dbox box = primitive_bounds(shape);
        box_areas[i] = float_box_half_area((float_box){vec3_from(box.min), vec3_from(box.max)});
        log_area += log(dvec3_length(normal) + 1e-30) / SAMPLE_SIZE;
    }
    double loose_area = LOOSE_BOX_RATIO * exp(log_area);
    size_t loose_count = 0;
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        loose_count += box_areas[i] > loose_area;
    }
    return loose_count > SAMPLE_SIZE / 100;
}

static bool build_from_pieces(RTCDevice embree, const piece_source *source, struct RTCBuildPrimitive *pieces,
                              size_t count, bool splits, binary_tree *out, kiln_error *error) {
    out->memory = rtcNewBVH(embree);
    struct RTCBuildArguments settings = rtcDefaultBuildArguments();
    settings.buildQuality = splits ? RTC_BUILD_QUALITY_HIGH : RTC_BUILD_QUALITY_MEDIUM;
    settings.maxDepth = 256;
    settings.maxLeafSize = 1;
    settings.bvh = out->memory;
    settings.primitives = pieces;
    settings.primitiveCount = count;
    settings.primitiveArrayCapacity = splits ? 2 * count : count;
    settings.createNode = create_fork;
    settings.setNodeChildren = set_branches;
    settings.setNodeBounds = set_boxes;
    settings.createLeaf = create_leaf;
    settings.splitPrimitive = split_piece;
    settings.userPtr = (void *)source;
    out->root.node = rtcBuildBVH(&settings);
    bool ok = embree_check(embree, error);
    if (ok && out->root.node) {
        out->root.box = binary_is_fork(out->root.node) ? box_of_fork(out->root.node) : float_box_of_piece(pieces);
    }
    return ok;
}

bool binary_tree_build(RTCDevice embree, const prototype *run, const primitive *primitives, split_rule rule,
                       binary_tree *out, kiln_error *error) {
    size_t count = prototype_size(run);
    if (!count) {
        return true;
    }
    /* A ray would walk a split instance once for each piece. */
    bool splits = rule != SPLIT_NEVER && !run->instance_count && is_worth_splitting(run, primitives, rule);
    struct RTCBuildPrimitive *pieces = embree_pieces(primitives, count, splits ? 2 * count : count);
    uint32_t *mates = malloc(count * sizeof *mates);
    bool ok = pieces && mates ? build_from_pieces(embree, &(piece_source){primitives, mates}, pieces,
                                                  pairs_join(run, primitives, pieces, mates), splits, out, error)
                              : error_no_memory(error);
    free(pieces);
    free(mates);
    return ok;
}

void binary_tree_free(binary_tree *tree) {
    if (tree->memory) {
        rtcReleaseBVH(tree->memory);
    }
}
