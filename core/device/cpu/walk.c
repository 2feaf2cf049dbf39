/* One ray's walk is a chain of loads and of branches that cannot be predicted. So the rays of a batch take one step
 * each in turn: they are sorted by the kind of their next step, and each kind is a loop without branches, whose rounds
 * the processor overlaps and whose memory is fetched ahead. What only some rays need, at the end of a step, is a second
 * loop, which also keeps each chain short enough to overlap. A ray's steps do not depend on the rest of its batch.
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
    STACK_FLOOR = 8,              /* Entries that `pop` may look at. The top one ends the walk. */
    STACK_SPARE = 1 + TREE_WIDTH, /* For leaving an instance, and for what is written past the top. */
    FETCH_AHEAD = 16,             /* Rays. */
    RUN_LENGTH = 64,              /* The steps that are started before any is finished. */
    CACHE_LINE = 64,
};

static const tree_link END_OF_WALK = STEP_END;
static const tree_link END_OF_INSTANCE = STEP_LEAVE_INSTANCE;

typedef struct {
    int32_t t_bits;
    int32_t end_bits;      /* Boxes that start beyond this cannot hold a better hit. */
    uint64_t rank;         /* 0 if there is no hit, so that none at `t_bits` wins. */
    float areas[2], total; /* The weights are their quotients. */
} found_hit;

/* A vec3 in one register. */
typedef float vector_lanes __attribute__((vector_size(16)));
typedef int32_t vector_ints __attribute__((vector_size(16)));

typedef struct {
    alignas(CACHE_LINE) tree_link step;
    /* The stack. A key is the distance to a box, with a slot in its lowest bits, and its link is in that slot. */
    int32_t *keys;
    const tree_link **links;
    uint32_t depth;
    uint32_t instance;
    vector_lanes origin, inverse, direction; /* Like all that follows, in the space of `instance`. */
    uint16_t near_planes[4];                 /* In a node's `planes`, in bytes. */
    uint8_t axes[4];                         /* The last is the one that the ray runs most along. */
    found_hit best;
} ray_walk;

/* Beyond this size of number, and for NaN, a ray could enter every box. */
KERNEL_FN bool is_traceable(ray r) {
    return v3_dot(r.origin, r.origin) + v3_dot(r.direction, r.direction) < 1e36f;
}

KERNEL_FN void aim(ray_walk *walk, ray r) {
    vector_lanes direction = {r.direction.x, r.direction.y, r.direction.z, 0};
    vector_ints signs = (vector_ints)direction & INT32_MIN;
    vector_lanes size = simde_mm_max_ps((vector_lanes)((vector_ints)direction ^ signs), simde_mm_set1_ps(0x1p-60f));
    walk->origin = (vector_lanes){r.origin.x, r.origin.y, r.origin.z, 0};
    walk->direction = direction;
    walk->inverse = 1 / (vector_lanes)((vector_ints)size | signs);
    simde__m128i planes = (simde__m128i)(((vector_ints){0, 2, 4, 0} - (signs >> 31)) * (int32_t)sizeof(lanes));
    planes = simde_mm_packs_epi32(planes, planes);
    memcpy(walk->near_planes, &planes, sizeof walk->near_planes);
    uint32_t longest = (size[1] > size[0]) | (size[2] > max_f(size[0], size[1])) << 1;
    static const uint8_t ORDERS[4][4] = {{1, 2, 0}, {2, 0, 1}, {0, 1, 2}, {0, 1, 2}};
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
        depth -= __builtin_clz(~eight_above(&walk->keys[depth - STACK_FLOOR], walk->best.end_bits) << 24 | 1u << 23);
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

/* What the first half of a step leaves for the second. */
typedef struct {
    lane_ints keys; /* A node's, or the distances to a leaf's shapes. */
    lanes areas[2], total;
    int32_t *place; /* Of a node's keys, on the stack. */
} half_step;

KERNEL_FN void push_children(const ray_walk *walk, const tree_node *node, lane_ints keys, size_t count) {
    const tree_link **links = &walk->links[walk->depth];
    memcpy(&walk->keys[walk->depth], &keys, count * sizeof *walk->keys);
    for (size_t i = 0; i < count; i++) {
        links[i] = node->children;
    }
}

/* Pushes the children that the ray enters. Returns whether order_children must follow. */
KERNEL_FN bool visit_node(ray_walk *walk, bool any_hit, half_step *half) {
    const tree_node *node = link_address(walk->step);
    lane_ints near[3], far[3];
    for (int axis = 0; axis < 3; axis++) {
        near[axis] = (lane_ints)plane_distances(walk, node, axis, false);
        far[axis] = (lane_ints)plane_distances(walk, node, axis, true);
    }
    lane_ints entry = lane_ints_max(lane_ints_max(near[0], near[1]), lane_ints_max(near[2], lane_ints_of(0)));
    lane_ints exit = (lane_ints)((lanes)lane_ints_min(lane_ints_min(far[0], far[1]), far[2]) * FAR_SLACK);
    exit = lane_ints_min(exit, lane_ints_of(walk->best.end_bits));
    uint32_t count = TREE_WIDTH - count_bits(lane_ints_above(entry, exit));
    half->keys = lane_ints_drop((entry & ~SLOT_MASK) | LANE_NUMBERS, entry, exit);
    half->place = &walk->keys[walk->depth];
    if (__builtin_expect(count <= SORTED_LANES, true)) {
        push_children(walk, node, half->keys, SORTED_LANES);
    } else {
        push_children(walk, node, half->keys, TREE_WIDTH);
    }
    walk->depth += count;
    return DROPPING_CLOSES_GAPS ? !any_hit && count > 1 : count > 0;
}

/* Puts the nearest last, and closes any gaps. */
KERNEL_FN void order_children(const half_step *half) {
    lane_ints keys = lane_ints_falling(half->keys);
    memcpy(half->place, &keys, SORTED_LANES * sizeof *half->place);
}

/* Considers the shapes of a leaf that are not `missed` and whose `t` is positive. Returns whether take_hit must follow.
 */
KERNEL_FN bool offer_hits(ray_walk *walk, bool any_hit, lanes t, lane_ints missed, half_step *half) {
    missed |= (LANE_NUMBERS >= (int32_t)link_count(walk->step)) | ((lane_ints)t < 1);
    half->keys = ((lane_ints)t | missed) & INT32_MAX;
    return lane_ints_above(lane_ints_of(walk->best.t_bits + !any_hit), half->keys);
}

KERNEL_FN void take_hit(ray_walk *walk, bool any_hit, const half_step *half, bool has_weights) {
    found_hit *best = &walk->best;
    if (any_hit) {
        best->rank = 1;
        walk->depth = STACK_FLOOR;
        return;
    }
    lane_ints least = lane_ints_least(half->keys);
    uint32_t lane = __builtin_ctz(~lane_ints_above(half->keys, least));
    uint64_t rank = hit_rank(walk->instance, ((const uint32_t *)link_address(walk->step))[lane]) + 1;
    if (least[0] < best->t_bits || rank < best->rank) {
        *best = found_at(((lanes)least)[0], rank,
                         has_weights ? v3(half->areas[0][lane], half->areas[1][lane], half->total[lane]) : v3(0, 0, 1));
    }
}

KERNEL_FN lanes leaf_row(tree_link leaf, size_t row) {
    return lanes_load((const float *)link_address(leaf) + (1 + row) * link_count(leaf));
}

/* Woop et al. 2013, which is watertight. The distance is that of intersect_triangle. */
KERNEL_FN bool test_triangles(ray_walk *walk, bool any_hit, half_step *half) {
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
    if (!any_hit) {
        half->areas[0] = areas[1];
        half->areas[1] = areas[2];
        half->total = total;
    }
    return offer_hits(walk, any_hit, height / rate, missed, half);
}

KERNEL_FN bool test_spheres(ray_walk *walk, bool any_hit, half_step *half) {
    ray r = {v3(walk->origin[0], walk->origin[1], walk->origin[2]),
             v3(walk->direction[0], walk->direction[1], walk->direction[2])};
    size_t count = link_count(walk->step);
    const float *rows = (const float *)link_address(walk->step) + count;
    float t[TREE_WIDTH];
#pragma omp simd
    for (size_t i = 0; i < TREE_WIDTH; i++) {
        t[i] = intersect_sphere(r, v3(rows[i], rows[count + i], rows[2 * count + i]), rows[3 * count + i]);
    }
    return offer_hits(walk, any_hit, lanes_load(t), lane_ints_of(0), half);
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
    walk->best = found_at(query->hit.t, 0, v3(0, 0, 1));
    leave_instance(walk, query);
    bool is_wanted = is_traceable(query->ray) && query->hit.t > 0;
    for (int world = WORLD_COUNT; world--;) {
        push(walk, &scene->trees[world].root, is_wanted && scene->trees[world].root);
    }
}

KERNEL_FN void end(const ray_walk *walk, ray_query *query, bool any_hit) {
    const found_hit *best = &walk->best;
    uint64_t rank = best->rank - 1;
    query->hit.primitive = (uint32_t)rank;
    if (!any_hit) {
        query->hit.t = float_from_bits(best->t_bits);
        query->hit.weights = v2(best->areas[0] / best->total, best->areas[1] / best->total);
        query->hit.instance = (uint32_t)(rank >> 32) - (best->rank != 0);
    }
}

/* Returns whether finish_step must follow. */
KERNEL_FN bool start_step(ray_walk *walk, uint32_t kind, const ray_scene *scene, const ray_query *query, bool any_hit,
                          half_step *half) {
    switch (kind) {
    case LINK_NODE:
        return visit_node(walk, any_hit, half);
    case LINK_TRIANGLES:
        return test_triangles(walk, any_hit, half);
    case LINK_SPHERES:
        return test_spheres(walk, any_hit, half);
    case LINK_INSTANCE:
        enter_instance(walk, scene, query);
        return false;
    default:
        leave_instance(walk, query);
        return false;
    }
}

KERNEL_FN void finish_step(ray_walk *walk, uint32_t kind, bool any_hit, const half_step *half) {
    if (kind == LINK_NODE) {
        order_children(half);
    } else {
        take_hit(walk, any_hit, half, kind == LINK_TRIANGLES);
    }
}

KERNEL_FN void fetch(tree_link link, uint32_t kind) {
    static const size_t BYTES[STEP_COUNT] = {[LINK_NODE] = sizeof(tree_node),
                                             [LINK_TRIANGLES] = sizeof(lanes[TREE_TRIANGLE_ROWS]),
                                             [LINK_SPHERES] = sizeof(lanes[TREE_SPHERE_ROWS])};
#pragma GCC unroll 12
    for (size_t offset = 0; offset < BYTES[kind]; offset += CACHE_LINE) {
        __builtin_prefetch((const char *)link_address(link) + offset);
    }
}

typedef struct {
    const ray_scene *scene;
    ray_query *queries;
    ray_walk walks[RAY_BATCH];
} walk_batch;

/* A ticket is a walk's place in `walks`, in bytes, plus the kind of its step. */
KERNEL_FN ray_walk *walk_of(walk_batch *batch, uint32_t ticket, uint32_t kind) {
    return (ray_walk *)((char *)batch->walks + ticket - kind);
}

KERNEL_FN void take_steps(walk_batch *batch, uint32_t kind, const uint32_t *tickets, uint32_t count, bool any_hit) {
    bool fetches = batch->scene->outgrows_cache;
    for (uint32_t i = 0; fetches && i < FETCH_AHEAD && i < count; i++) {
        fetch(walk_of(batch, tickets[i], kind)->step, kind);
    }
    for (uint32_t first = 0; first < count; first += RUN_LENGTH) {
        half_step halves[RUN_LENGTH];
        uint64_t unfinished = 0;
        uint32_t end = count < first + RUN_LENGTH ? count : first + RUN_LENGTH;
        for (uint32_t i = first; i < end; i++) {
            if (fetches) {
                fetch(walk_of(batch, tickets[i + FETCH_AHEAD < count ? i + FETCH_AHEAD : i], kind)->step, kind);
            }
            const ray_query *query = &batch->queries[tickets[i] / sizeof(ray_walk)];
            unfinished |= (uint64_t)start_step(walk_of(batch, tickets[i], kind), kind, batch->scene, query, any_hit,
                                               &halves[i - first])
                          << (i - first);
        }
        for (; unfinished; unfinished &= unfinished - 1) {
            uint32_t i = __builtin_ctzll(unfinished);
            finish_step(walk_of(batch, tickets[first + i], kind), kind, any_hit, &halves[i]);
        }
    }
}

KERNEL_FN void walk_together(walk_batch *batch, uint32_t ray_count, bool any_hit) {
    uint32_t going[RAY_BATCH + LANE_COUNT], popped[RAY_BATCH + LANE_COUNT];
    uint32_t count = ray_count;
    for (uint32_t i = 0; i < count; i++) {
        going[i] = i * sizeof(ray_walk);
    }
    while (count > 1) {
        uint32_t kinds = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t place = going[i] & ~LINK_KIND_MASK;
            uint32_t kind = pop(walk_of(batch, place, 0), any_hit);
            popped[i] = place + kind;
            kinds |= 1u << kind;
        }
        uint32_t left = 0;
#pragma GCC unroll 8
        for (uint32_t kind = LINK_NODE; kind < STEP_COUNT; kind++) {
            if (kinds >> kind & 1) {
                uint32_t alike = list_filter(popped, count, LINK_KIND_MASK, kind, &going[left]);
                take_steps(batch, kind, &going[left], alike, any_hit);
                left += alike;
            }
        }
        count = left;
    }
    if (count) {
        size_t last = going[0] / sizeof(ray_walk);
        for (uint32_t kind = 0; (kind = pop(&batch->walks[last], any_hit)) != STEP_END;) {
            half_step half;
            if (start_step(&batch->walks[last], kind, batch->scene, &batch->queries[last], any_hit, &half)) {
                finish_step(&batch->walks[last], kind, any_hit, &half);
            }
        }
    }
    for (uint32_t i = 0; i < ray_count; i++) {
        end(&batch->walks[i], &batch->queries[i], any_hit);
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
}
