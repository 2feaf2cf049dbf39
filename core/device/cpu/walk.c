/* One ray's walk is a chain of loads and of branches that cannot be predicted. So the rays of a batch take one step
 * each in turn: they are sorted by the kind of their next step, and each kind is a loop without branches, whose rounds
 * the processor overlaps and whose memory is fetched ahead. A ray's steps do not depend on the rest of its batch.
 *
 * Distances are compared by their bits, which have the same order while they are not negative. */
#include "core/device/cpu/walk.h"

#include "core/device/cpu/lanes.h"
#include "core/kernel/motion.h"

#include <alloca.h>

/* Distances to far planes are stretched by this, which is more than rounding can take from them. */
#define FAR_SLACK (1 + 0x1p-20f)

enum {
    STEP_END = LINK_NONE,
    STEP_LEAVE_INSTANCE = LINK_KIND_COUNT,
    STEP_COUNT,
    SLOT_MASK = TREE_WIDTH - 1,
    STACK_FLOOR = TREE_WIDTH,     /* Entries that `pop` may look at. The top one ends the walk. */
    STACK_SPARE = 1 + TREE_WIDTH, /* For leaving an instance, and for what is written past the top. */
    FETCH_AHEAD = 16,             /* Rays. */
    CACHE_LINE = 64,
};

static_assert(RAY_BATCH <= UINT8_MAX, "rays are counted in bytes");

static const tree_link END_OF_WALK = STEP_END;
static const tree_link END_OF_INSTANCE = STEP_LEAVE_INSTANCE;

typedef struct {
    int32_t t_bits;
    int32_t end_bits;      /* Boxes that start beyond this cannot hold a better hit. */
    uint64_t rank;         /* 0 if there is no hit, so that none at `t_bits` wins. */
    float areas[2], total; /* The weights are their quotients. */
} found_hit;

typedef struct {
    alignas(CACHE_LINE) tree_link step;
    /* The stack. A key is the distance to a box, with a slot in its lowest bits, and its link is in that slot. */
    int32_t *keys;
    const tree_link **links;
    uint32_t depth;
    uint32_t instance;
    float origin[3], inverse[3]; /* Like all that follows, in the space of `instance`. */
    uint8_t near_planes[3];      /* In a node's `planes`, in bytes. */
    uint8_t axes[3];             /* The last is the one that the ray runs most along. */
    float direction[3];
    found_hit hits[2]; /* One that lost, and the best. */
} ray_walk;

/* Beyond this size of number, and for NaN, a ray could enter every box. */
KERNEL_FN bool is_traceable(ray r) {
    return v3_dot(r.origin, r.origin) + v3_dot(r.direction, r.direction) < 1e36f;
}

KERNEL_FN void aim(ray_walk *walk, ray r) {
    const float origin[3] = {r.origin.x, r.origin.y, r.origin.z};
    const float direction[3] = {r.direction.x, r.direction.y, r.direction.z};
    for (uint32_t axis = 0; axis < 3; axis++) {
        walk->origin[axis] = origin[axis];
        walk->direction[axis] = direction[axis];
        walk->inverse[axis] = 1 / copysignf(max_f(fabsf(direction[axis]), 0x1p-60f), direction[axis]);
        walk->near_planes[axis] = (2 * axis + (float_bits(direction[axis]) >> 31)) * sizeof(lanes);
    }
    vec3 size = v3_abs(r.direction);
    uint32_t longest = (size.y > size.x) | (size.z > max_f(size.x, size.y)) << 1;
    static const uint8_t ORDERS[4][3] = {{1, 2, 0}, {2, 0, 1}, {0, 1, 2}, {0, 1, 2}};
    memcpy(walk->axes, ORDERS[longest], sizeof walk->axes);
}

KERNEL_FN found_hit found_at(float t, uint64_t rank, vec3 areas) {
    return (found_hit){
        (int32_t)float_bits(t), (int32_t)(float_bits(t * FAR_SLACK) | SLOT_MASK), rank, {areas.x, areas.y}, areas.z};
}

KERNEL_FN void push(ray_walk *walk, const tree_link *link, bool is_wanted) {
    walk->keys[walk->depth] = 0;
    walk->links[walk->depth] = link;
    walk->depth += is_wanted;
}

/* Takes the next step off the stack, past any that the best hit has ruled out, and returns its kind. */
KERNEL_FN uint32_t pop(ray_walk *walk, bool any_hit) {
    uint32_t depth = walk->depth;
    if (!any_hit) {
        lane_ints top = lane_ints_load(&walk->keys[depth - TREE_WIDTH]);
        uint32_t beyond = lane_ints_signs(top > walk->hits[1].end_bits);
        depth -= __builtin_clz(~beyond << (32 - TREE_WIDTH) | 1u << (31 - TREE_WIDTH));
    }
    walk->depth = --depth;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a walk ends at the top entry of its stack's floor.
    walk->step = walk->links[depth][walk->keys[depth] & SLOT_MASK];
    return link_kind_of(walk->step);
}

KERNEL_FN lanes plane_distances(const ray_walk *walk, const tree_node *node, int axis, bool far) {
    const char *planes = (const char *)node->planes + (walk->near_planes[axis] ^ (far ? sizeof(lanes) : 0));
    return (lanes_load(planes) - walk->origin[axis]) * walk->inverse[axis];
}

/* Pushes the children that the ray enters, the nearest last. */
KERNEL_FN void visit_node(ray_walk *walk) {
    const tree_node *node = link_address(walk->step);
    lane_ints near[3], far[3];
    for (int axis = 0; axis < 3; axis++) {
        near[axis] = (lane_ints)plane_distances(walk, node, axis, false);
        far[axis] = (lane_ints)plane_distances(walk, node, axis, true);
    }
    lane_ints entry = lane_ints_max(lane_ints_max(near[0], near[1]), lane_ints_max(near[2], lane_ints_of(0)));
    lane_ints exit = (lane_ints)((lanes)lane_ints_min(lane_ints_min(far[0], far[1]), far[2]) * FAR_SLACK);
    lane_ints missed = entry > lane_ints_min(exit, lane_ints_of(walk->hits[1].end_bits));
    lane_ints keys = lane_ints_falling((entry & ~SLOT_MASK) | LANE_NUMBERS | missed);

    uint32_t depth = walk->depth;
    const tree_link **links = &walk->links[depth];
    memcpy(&walk->keys[depth], &keys, sizeof keys);
    for (int i = 0; i < TREE_WIDTH; i++) {
        links[i] = node->children;
    }
    walk->depth = depth + TREE_WIDTH - count_bits(lane_ints_signs(missed));
}

/* Offers the nearest of a leaf's shapes, of those that are not `missed` and whose `t` is positive. Its weights are
 * parts of `total`. */
KERNEL_FN void offer_hits(ray_walk *walk, bool any_hit, lanes t, lane_ints missed, const lanes weights[2],
                          lanes total) {
    missed |= (LANE_NUMBERS >= (int32_t)link_count(walk->step)) | ((lane_ints)t < 1);
    lane_ints distances = ((lane_ints)t | missed) & INT32_MAX;
    const found_hit *best = &walk->hits[1];
    if (any_hit) {
        bool is_hit = lane_ints_signs(distances < best->t_bits);
        walk->hits[is_hit].rank = 1;
        walk->depth -= (walk->depth - STACK_FLOOR) * is_hit;
        return;
    }
    lane_ints least = lane_ints_least(distances);
    uint32_t lane = __builtin_ctz(lane_ints_signs(distances == least));
    uint64_t rank = hit_rank(walk->instance, ((const uint32_t *)link_address(walk->step))[lane]) + 1;
    bool wins = (int64_t)least[0] - (rank < best->rank) < best->t_bits;
    walk->hits[wins] = found_at(((lanes)least)[0], rank, v3(weights[0][lane], weights[1][lane], total[lane]));
}

KERNEL_FN lanes leaf_row(tree_link leaf, size_t row) {
    return lanes_load((const float *)link_address(leaf) + (1 + row) * link_count(leaf));
}

/* Woop et al. 2013, which is watertight. The distance is that of intersect_triangle. */
KERNEL_FN void test_triangles(ray_walk *walk, bool any_hit) {
    lanes corners[3][3]; /* By the ray's axes, from its origin. */
    lanes normal[3];
    float direction[3];
    for (int i = 0; i < 3; i++) {
        size_t axis = walk->axes[i];
        for (int corner = 0; corner < 3; corner++) {
            corners[i][corner] = leaf_row(walk->step, 3 * axis + corner) - walk->origin[axis];
        }
        normal[i] = leaf_row(walk->step, 9 + axis);
        direction[i] = walk->direction[axis];
    }
    lanes x[3], y[3], areas[3];
    float back = -walk->inverse[walk->axes[2]];
    for (int corner = 0; corner < 3; corner++) {
        x[corner] = lanes_fused(corners[2][corner], direction[0] * back, corners[0][corner]);
        y[corner] = lanes_fused(corners[2][corner], direction[1] * back, corners[1][corner]);
    }
    for (int corner = 0; corner < 3; corner++) {
        int from = (corner + 1) % 3, to = (corner + 2) % 3;
        lanes forward = x[from] * y[to], backward = y[from] * x[to];
        areas[corner] = forward - backward;
    }
    lanes total = areas[0] + areas[1] + areas[2];
    lanes height = normal[0] * corners[0][0] + normal[1] * corners[1][0] + normal[2] * corners[2][0];
    lanes rate = lanes_fused(normal[2], direction[2], lanes_fused(normal[1], direction[1], normal[0] * direction[0]));
    lanes least = lanes_min(lanes_min(areas[0], areas[1]), areas[2]);
    lanes most = lanes_max(lanes_max(areas[0], areas[1]), areas[2]);
    lane_ints missed = ((least < 0) & (most > 0)) | (total == 0);
    offer_hits(walk, any_hit, height / rate, missed, &areas[1], total);
}

KERNEL_FN void test_spheres(ray_walk *walk, bool any_hit) {
    ray r = {v3(walk->origin[0], walk->origin[1], walk->origin[2]),
             v3(walk->direction[0], walk->direction[1], walk->direction[2])};
    size_t count = link_count(walk->step);
    const float *rows = (const float *)link_address(walk->step) + count;
    float t[TREE_WIDTH];
#pragma omp simd
    for (size_t i = 0; i < TREE_WIDTH; i++) {
        t[i] = intersect_sphere(r, v3(rows[i], rows[count + i], rows[2 * count + i]), rows[3 * count + i]);
    }
    offer_hits(walk, any_hit, lanes_load(t), lane_ints_of(0), (const lanes[2]){0}, (lanes){0} + 1);
}

KERNEL_FN void enter_instance(ray_walk *walk, const ray_scene *scene, const ray_query *query) {
    instance placed = instance_at(&scene->view, FEATURE_MOTION, link_instance(walk->step), query->hit.time);
    const tree_link *root = &scene->trees[placed.prototype].root;
    ray local = ray_transform(&placed.to_object, query->ray);
    walk->instance = link_instance(walk->step);
    aim(walk, local);
    push(walk, &END_OF_INSTANCE, true);
    push(walk, root, *root && is_traceable(local));
}

KERNEL_FN void leave_instance(ray_walk *walk, const ray_query *query) {
    walk->instance = NO_INDEX;
    aim(walk, query->ray);
}

KERNEL_FN void begin(ray_walk *walk, const ray_scene *scene, const ray_query *query) {
    memset(walk->keys, 0, STACK_FLOOR * sizeof *walk->keys);
    walk->links[STACK_FLOOR - 1] = &END_OF_WALK;
    walk->depth = STACK_FLOOR;
    walk->hits[1] = found_at(query->hit.t, 0, v3(0, 0, 1));
    leave_instance(walk, query);
    bool is_wanted = is_traceable(query->ray) && query->hit.t > 0;
    for (int world = WORLD_COUNT; world--;) {
        push(walk, &scene->trees[world].root, is_wanted && scene->trees[world].root);
    }
}

KERNEL_FN void end(const ray_walk *walk, ray_query *query) {
    const found_hit *best = &walk->hits[1];
    uint64_t rank = best->rank - 1;
    query->hit.t = float_from_bits(best->t_bits);
    query->hit.weights = v2(best->areas[0] / best->total, best->areas[1] / best->total);
    query->hit.primitive = (uint32_t)rank;
    query->hit.instance = (uint32_t)(rank >> 32) - (best->rank != 0);
}

KERNEL_FN void take_step(ray_walk *walk, uint32_t kind, const ray_scene *scene, const ray_query *query, bool any_hit) {
    switch (kind) {
    case LINK_NODE:
        visit_node(walk);
        break;
    case LINK_TRIANGLES:
        test_triangles(walk, any_hit);
        break;
    case LINK_SPHERES:
        test_spheres(walk, any_hit);
        break;
    case LINK_INSTANCE:
        enter_instance(walk, scene, query);
        break;
    default:
        leave_instance(walk, query);
        break;
    }
}

KERNEL_FN void fetch(tree_link link, uint32_t kind) {
    static const size_t BYTES[STEP_COUNT] = {[LINK_NODE] = sizeof(tree_node),
                                             [LINK_TRIANGLES] = sizeof(lanes[TREE_TRIANGLE_ROWS]),
                                             [LINK_SPHERES] = sizeof(lanes[TREE_SPHERE_ROWS])};
    for (size_t offset = 0; offset < BYTES[kind]; offset += CACHE_LINE) {
        __builtin_prefetch((const char *)link_address(link) + offset);
    }
}

typedef struct {
    const ray_scene *scene;
    ray_query *queries;
    ray_walk walks[RAY_BATCH];
    ray_walk *waiting[STEP_COUNT][RAY_BATCH]; /* By the kind of their next step. */
} walk_batch;

KERNEL_FN void take_steps(walk_batch *batch, uint32_t kind, uint32_t count, bool any_hit) {
    ray_walk **waiting = batch->waiting[kind];
    for (uint32_t i = 0; i < FETCH_AHEAD && i < count; i++) {
        fetch(waiting[i]->step, kind);
    }
    for (uint32_t i = 0; i < count; i++) {
        fetch(waiting[i + FETCH_AHEAD < count ? i + FETCH_AHEAD : i]->step, kind);
        take_step(waiting[i], kind, batch->scene, &batch->queries[waiting[i] - batch->walks], any_hit);
    }
}

KERNEL_FN void walk_together(walk_batch *batch, uint32_t count, bool any_hit) {
    ray_walk *going[RAY_BATCH];
    for (uint32_t i = 0; i < count; i++) {
        going[i] = &batch->walks[i];
    }
    while (count > 1) {
        uint64_t counts = 0; /* A byte for each kind. */
        uint32_t left = 0;
        for (uint32_t i = 0; i < count; i++) {
            ray_walk *walk = going[left] = going[i];
            uint32_t kind = pop(walk, any_hit);
            batch->waiting[kind][(uint8_t)(counts >> 8 * kind)] = walk;
            counts += UINT64_C(1) << 8 * kind;
            left += kind != STEP_END;
        }
        count = left;
#pragma GCC unroll STEP_COUNT
        for (uint32_t kind = LINK_NODE; kind < STEP_COUNT; kind++) {
            take_steps(batch, kind, (uint8_t)(counts >> 8 * kind), any_hit);
        }
    }
    for (uint32_t kind = 0; count && (kind = pop(going[0], any_hit)) != STEP_END;) {
        take_step(going[0], kind, batch->scene, &batch->queries[going[0] - batch->walks], any_hit);
    }
}

void THIS_BUILD(walk_rays)(const ray_scene *scene, ray_query *queries, uint32_t count, bool any_hit) {
    walk_batch batch;
    batch.scene = scene;
    batch.queries = queries;
    size_t stack_size = STACK_FLOOR + scene->stack_size + STACK_SPARE;
    int32_t *keys = alloca(count * stack_size * sizeof *keys);
    const tree_link **links = alloca(count * stack_size * sizeof *links);
    for (uint32_t i = 0; i < count; i++) {
        batch.walks[i].keys = &keys[i * stack_size];
        batch.walks[i].links = &links[i * stack_size];
        begin(&batch.walks[i], scene, &queries[i]);
    }
    if (any_hit) {
        walk_together(&batch, count, true);
    } else {
        walk_together(&batch, count, false);
    }
    for (uint32_t i = 0; i < count; i++) {
        end(&batch.walks[i], &queries[i]);
    }
}
