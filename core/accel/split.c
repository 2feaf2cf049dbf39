#include "core/accel/split.h"

#include <string.h>

/* X, y and z, with a lane to spare. */
typedef float lanes __attribute__((vector_size(16)));
typedef int32_t lane_mask __attribute__((vector_size(16)));

typedef struct {
    lanes low, high;
} lane_box;

static inline lanes lanes_of(vec3 v) {
    return (lanes){v.x, v.y, v.z, 0};
}

static inline lanes lanes_choose(lane_mask which, lanes yes, lanes no) {
    return (lanes)(((lane_mask)yes & which) | ((lane_mask)no & ~which));
}

static inline lanes lanes_min(lanes a, lanes b) {
#ifdef __SSE__
    return __builtin_ia32_minps(a, b);
#else
    return lanes_choose(a < b, a, b);
#endif
}

static inline lanes lanes_max(lanes a, lanes b) {
#ifdef __SSE__
    return __builtin_ia32_maxps(a, b);
#else
    return lanes_choose(a > b, a, b);
#endif
}

static inline lane_box include_if(lane_mask which, lane_box box, lanes low, lanes high) {
    return (lane_box){lanes_choose(which, lanes_min(box.low, low), box.low),
                      lanes_choose(which, lanes_max(box.high, high), box.high)};
}

static inline void store_clipped(lane_box part, lane_box limit, struct RTCBounds *out) {
    lane_box clipped = {lanes_max(part.low, limit.low), lanes_min(part.high, limit.high)};
    memcpy(out, &clipped, sizeof *out);
}

/* Embree calls this dozens of times for each triangle, so it has no branch that depends on where the plane falls. */
static inline void include_halves(const primitive *shape, unsigned axis, float position, lane_box *lower,
                                  lane_box *upper) {
    const lanes corners[4] = {lanes_of(shape->a), lanes_of(shape->b), lanes_of(shape->c), lanes_of(shape->a)};
    const lanes zero = {0};
    for (int i = 0; i < 3; i++) {
        lanes from = corners[i];
        lanes edge = corners[i + 1] - from;
        lanes start = zero + (corners[i][axis] - position);
        lanes end = zero + (corners[i + 1][axis] - position);
        lanes cut = from + edge * (start / (start - end));
        /* More than the rounding of the cut, even after its own. */
        lanes slack = lanes_max(edge, -edge) * 0x1p-21f + lanes_max(cut, -cut) * 0x1p-22f;
        lane_mask crosses = (start > zero) ^ (end > zero);
        *lower = include_if(crosses, include_if(start <= zero, *lower, from, from), cut - slack, cut + slack);
        *upper = include_if(crosses, include_if(start > zero, *upper, from, from), cut - slack, cut + slack);
    }
}

void split_piece(const struct RTCBuildPrimitive *piece, unsigned axis, float position, struct RTCBounds *below,
                 struct RTCBounds *above, void *context) {
    const piece_source *source = context;
    const primitive *shape = &source->primitives[piece->primID];
    uint32_t mate = source->mates[piece->primID];
    const lanes zero = {0};
    lane_box whole = {{piece->lower_x, piece->lower_y, piece->lower_z},
                      {piece->upper_x, piece->upper_y, piece->upper_z}};
    lane_box lower = {zero + INFINITY, zero - INFINITY};
    lane_box upper = lower;
    include_halves(shape, axis, position, &lower, &upper);
    if (mate != NO_INDEX) {
        include_halves(&source->primitives[mate], axis, position, &lower, &upper);
    }
    bool is_sphere = shape->tags & TAG_SPHERE;
    lane_mask on_axis = (lane_mask){0, 1, 2, 3} == (int32_t)axis;
    lanes lower_end = lanes_choose(on_axis, lanes_min(whole.high, zero + position), whole.high);
    lanes upper_start = lanes_choose(on_axis, lanes_max(whole.low, zero + position), whole.low);
    store_clipped(is_sphere ? whole : lower, (lane_box){whole.low, lower_end}, below);
    store_clipped(is_sphere ? whole : upper, (lane_box){upper_start, whole.high}, above);
}
