/* Embree's builder decides the tree's shape, and these callbacks write it into Embree's memory. If that runs out, they
 * give NULL, and the build fails. */
#include "core/device/cpu/tree.h"

#include "core/base/integers.h"

#include <stdlib.h>

enum {
    EMBREE_MOST_CHILDREN = RTC_VERSION >= 31300 ? 16 : 8,
    MOST_LEVELS =
        TREE_WIDTH > 8 ? 24 : 48, /* Embree halves by count where it would go deeper. It bounds a walk's stack. */
    SMALL_LEAF = TREE_WIDTH / 2,  /* Is not split to fill a node. */
};

static void *link_to(uintptr_t target, link_kind kind, size_t count) {
    return (void *)(target << 1 | (count - 1) << 3 | kind); // NOLINT(performance-no-int-to-ptr)
}

static void *create_node(RTCThreadLocalAllocator allocator, unsigned count, void *context) {
    (void)count;
    (void)context;
    tree_node *node = rtcThreadLocalAlloc(allocator, sizeof *node, alignof(tree_node));
    if (!node) {
        return NULL;
    }
    for (int slot = 0; slot < TREE_WIDTH; slot++) {
        for (int axis = 0; axis < 3; axis++) {
            node->planes[axis][0][slot] = INFINITY;
            node->planes[axis][1][slot] = -INFINITY;
        }
        node->children[slot] = LINK_NONE;
    }
    return link_to((uintptr_t)node, LINK_NODE, 1);
}

/* The margin lets in a ray that runs along a face. It is less than a new ray's clearance, so one that leaves a level
 * floor is outside the floor's box. */
static void include_box(tree_node *node, unsigned slot, const float low[3], const float high[3]) {
    for (int axis = 0; axis < 3; axis++) {
        float margin = max_f(fabsf(low[axis]), fabsf(high[axis])) * 0x1p-23f;
        node->planes[axis][0][slot] = min_f(low[axis] - margin, node->planes[axis][0][slot]);
        node->planes[axis][1][slot] = max_f(high[axis] + margin, node->planes[axis][1][slot]);
    }
}

#define INCLUDE_BOUNDS(node, slot, box)                                                                                \
    include_box(node, slot, (float[]){(box)->lower_x, (box)->lower_y, (box)->lower_z},                                 \
                (float[]){(box)->upper_x, (box)->upper_y, (box)->upper_z})

static void set_boxes(void *link, const struct RTCBounds **bounds, unsigned count, void *context) {
    (void)context;
    tree_node *node = link_address((tree_link)link);
    for (unsigned slot = 0; node && slot < count; slot++) {
        INCLUDE_BOUNDS(node, slot, bounds[slot]);
    }
}

static void set_children(void *link, void **children, unsigned count, void *context) {
    (void)context;
    tree_node *node = link_address((tree_link)link);
    for (unsigned slot = 0; node && slot < count; slot++) {
        node->children[slot] = (tree_link)children[slot];
    }
}

static link_kind kind_of(const primitive *shape) {
    if (shape->tags & TAG_INSTANCE) {
        return LINK_INSTANCE;
    }
    return shape->tags & TAG_SPHERE ? LINK_SPHERES : LINK_TRIANGLES;
}

static void column_of(const primitive *shape, float column[TREE_TRIANGLE_ROWS]) {
    vec3 a = shape->a, b = shape->b, c = shape->c;
    if (shape->tags & TAG_SPHERE) {
        memcpy(column, (float[]){a.x, a.y, a.z, b.x}, sizeof(float[TREE_SPHERE_ROWS]));
    } else {
        vec3 n = v3_cross_exact(v3_sub(b, a), v3_sub(c, a));
        memcpy(column, (float[]){a.x, b.x, c.x, a.y, b.y, c.y, a.z, b.z, c.z, n.x, n.y, n.z},
               sizeof(float[TREE_TRIANGLE_ROWS]));
    }
}

/* For shapes of one kind, or one instance. */
static void *create_plain_leaf(RTCThreadLocalAllocator allocator, const primitive *primitives,
                               const struct RTCBuildPrimitive *pieces, size_t count) {
    link_kind kind = kind_of(&primitives[pieces->primID]);
    if (kind == LINK_INSTANCE) {
        return link_to((uintptr_t)primitives[pieces->primID].link * TREE_ALIGNMENT, kind, 1);
    }
    size_t row_count = kind == LINK_SPHERES ? TREE_SPHERE_ROWS : TREE_TRIANGLE_ROWS;
    size_t bytes = (row_count * count + TREE_WIDTH) * sizeof(float);
    uint32_t *indices = rtcThreadLocalAlloc(allocator, bytes, TREE_ALIGNMENT);
    if (!indices) {
        return NULL;
    }
    memset(indices, 0, bytes);
    float *rows = (float *)(indices + count);
    for (size_t i = 0; i < count; i++) {
        const primitive *shape = &primitives[pieces[i].primID];
        float column[TREE_TRIANGLE_ROWS] = {0};
        column_of(shape, column);
        indices[i] = shape->index;
        for (size_t row = 0; row < row_count; row++) {
            rows[row * count + i] = column[row];
        }
    }
    return link_to((uintptr_t)indices, kind, count);
}

/* Returns how many pieces from the first on can share a leaf. */
static size_t count_alike(const primitive *primitives, const struct RTCBuildPrimitive *pieces, size_t count) {
    link_kind kind = kind_of(&primitives[pieces->primID]);
    size_t alike = 1;
    while (kind != LINK_INSTANCE && alike < count && kind_of(&primitives[pieces[alike].primID]) == kind) {
        alike++;
    }
    return alike;
}

/* Pieces that cannot share a leaf get a node above them. */
static void *create_leaf(RTCThreadLocalAllocator allocator, const struct RTCBuildPrimitive *given, size_t count,
                         void *primitives) {
    struct RTCBuildPrimitive pieces[TREE_WIDTH] = {0};
    for (size_t i = 0; i < count; i++) { /* The order of their indices is also that of their kinds. */
        size_t place = i;
        for (; place && pieces[place - 1].primID > given[i].primID; place--) {
            pieces[place] = pieces[place - 1];
        }
        pieces[place] = given[i];
    }
    if (count_alike(primitives, pieces, count) == count) {
        return create_plain_leaf(allocator, primitives, pieces, count);
    }
    void *link = create_node(allocator, 0, NULL);
    tree_node *node = link_address((tree_link)link);
    for (size_t first = 0, slot = 0; node && first < count; slot++) {
        size_t end = first + count_alike(primitives, &pieces[first], count - first);
        node->children[slot] = (tree_link)create_plain_leaf(allocator, primitives, &pieces[first], end - first);
        for (; first < end; first++) {
            INCLUDE_BOUNDS(node, slot, &pieces[first]);
        }
    }
    return link;
}

static uint32_t stack_size_for(tree_link link) { // NOLINT(misc-no-recursion)
    if (link_kind_of(link) != LINK_NODE) {
        return 1;
    }
    const tree_node *node = link_address(link);
    uint32_t count = 0;
    uint32_t deepest = 0;
    for (; count < TREE_WIDTH && node->children[count]; count++) {
        deepest = greater(deepest, stack_size_for(node->children[count]));
    }
    return count - 1 + deepest;
}

/* Splitting triangles would save a tenth of the time in some scenes, and make the build four times as long. */
bool THIS_BUILD(tree_build)(RTCDevice embree, const prototype *run, const primitive *primitives, tree *out,
                            kiln_error *error) {
    *out = (tree){0};
    size_t count = prototype_size(run);
    if (!count) {
        return true;
    }
    struct RTCBuildArguments settings = rtcDefaultBuildArguments();
    settings.primitives = embree_pieces(primitives, count, count);
    if (!settings.primitives) {
        return error_no_memory(error);
    }
    settings.primitiveCount = settings.primitiveArrayCapacity = count;
    settings.bvh = out->memory = rtcNewBVH(embree);
    settings.maxBranchingFactor = lesser(TREE_WIDTH, EMBREE_MOST_CHILDREN);
    settings.sahBlockSize = settings.maxLeafSize = TREE_WIDTH;
    settings.minLeafSize = SMALL_LEAF;
    settings.maxDepth = MOST_LEVELS;
    settings.createNode = create_node;
    settings.setNodeChildren = set_children;
    settings.setNodeBounds = set_boxes;
    settings.createLeaf = create_leaf;
    settings.userPtr = (void *)primitives;
    out->root = (tree_link)rtcBuildBVH(&settings);
    free(settings.primitives);
    if (!embree_check(embree, error)) {
        tree_free(out);
        return false;
    }
    out->stack_size = stack_size_for(out->root);
    return true;
}
