#include "core/accel/pairs.h"

#include "core/accel/float_box.h"
#include "core/base/integers.h"
#include "core/base/parallel.h"
#include "core/flatten/scene_file.h"
#include "core/kernel/surface.h"

/* The most for the area of the box around a pair, over those of its two boxes. The halves of a quad have 0.5. */
#define MOST_LOOSENESS 0.8f
#define PAIRED_AWAY (NO_INDEX - 1)

enum {
    BLOCK_TRIANGLES = 1 << 14, /* Pairs are sought within these. */
    TABLE_BITS = 14,
};

typedef struct {
    const primitive *triangles;
    size_t count;
    struct RTCBuildPrimitive *pieces;
    uint32_t *mates;
} pairing;

static vec3 corner_of(const primitive *triangle, int corner) {
    const vec3 *later = corner % 3 == 1 ? &triangle->b : &triangle->c;
    return corner % 3 ? *later : triangle->a;
}

static bool same_point(vec3 a, vec3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

/* Returns the first's corner that is opposite the edge, plus 3 times the second's, or -1 if they share none. */
static int shared_edge(const primitive *first, const primitive *second) {
    for (int i = 0; i < 9; i++) {
        if (same_point(corner_of(first, i + 1), corner_of(second, i / 3 + 2)) &&
            same_point(corner_of(first, i + 2), corner_of(second, i / 3 + 1))) {
            return i;
        }
    }
    return -1;
}

static float looseness(const struct RTCBuildPrimitive *first, const struct RTCBuildPrimitive *second) {
    float_box a = float_box_of_piece(first);
    float_box b = float_box_of_piece(second);
    return float_box_half_area(float_box_join(a, b)) / (float_box_half_area(a) + float_box_half_area(b));
}

static uint32_t point_key(vec3 p) {
    return (uint32_t)((float_bits(p.x) * 0x9e3779b97f4a7c15 + float_bits(p.y) * 0xc2b2ae3d27d4eb4f +
                       float_bits(p.z) * 0x165667b19e3779f9u) >>
                      32);
}

static uint32_t edge_slot(uint32_t from_key, uint32_t to_key) {
    return (from_key * 0x21f0aaad + to_key) >> (32 - TABLE_BITS);
}

static void join(const pairing *work, size_t first, size_t second) {
    struct RTCBuildPrimitive *piece = &work->pieces[first];
    float_box box = float_box_join(float_box_of_piece(piece), float_box_of_piece(&work->pieces[second]));
    *piece = (struct RTCBuildPrimitive){box.low.x,  box.low.y,  box.low.z,  piece->geomID,
                                        box.high.x, box.high.y, box.high.z, piece->primID};
    work->mates[first] = (uint32_t)second;
    work->mates[second] = PAIRED_AWAY;
}

/* The table remembers the last lone triangle to have each edge, until another edge wants the place. */
static void pair_block(void *context, size_t block) {
    const pairing *work = context;
    size_t first = block * BLOCK_TRIANGLES;
    uint16_t table[1 << TABLE_BITS] = {0};
    for (size_t i = first; i < lesser(first + BLOCK_TRIANGLES, work->count); i++) {
        const primitive *own = &work->triangles[i];
        const uint32_t keys[] = {point_key(own->a), point_key(own->b), point_key(own->c), point_key(own->a)};
        size_t best = i;
        float least = MOST_LOOSENESS;
        for (int edge = 0; edge < 3; edge++) {
            size_t other = first + table[edge_slot(keys[edge + 1], keys[edge])];
            bool is_free = other < i && work->mates[other] == NO_INDEX;
            float loose = is_free ? looseness(&work->pieces[other], &work->pieces[i]) : INFINITY;
            if (loose < least && shared_edge(&work->triangles[other], own) >= 0) {
                best = other;
                least = loose;
            }
        }
        if (best != i) {
            join(work, best, i);
            continue;
        }
        for (int edge = 0; edge < 3; edge++) {
            table[edge_slot(keys[edge], keys[edge + 1])] = (uint16_t)(i - first);
        }
    }
}

size_t pairs_join(const prototype *run, const primitive *primitives, struct RTCBuildPrimitive *pieces,
                  uint32_t *mates) {
    memset(mates, 0xff, prototype_size(run) * sizeof *mates);
    parallel_for((run->triangle_count + BLOCK_TRIANGLES - 1) / BLOCK_TRIANGLES, 0, pair_block,
                 &(pairing){primitives, run->triangle_count, pieces, mates});
    size_t count = 0;
    for (size_t i = 0; i < prototype_size(run); i++) {
        pieces[count] = pieces[i];
        count += mates[i] != PAIRED_AWAY;
    }
    return count;
}

static primitive turned(const primitive *triangle, int first_corner) {
    primitive result = *triangle;
    result.a = corner_of(triangle, first_corner);
    result.b = corner_of(triangle, first_corner + 1);
    result.c = corner_of(triangle, first_corner + 2);
    result.tags |= (first_corner == 1 ? TAG_FROM_B : 0) | (first_corner == 2 ? TAG_FROM_C : 0);
    return result;
}

void pair_write(const primitive *first, const primitive *second, primitive out[2]) {
    int corners = shared_edge(first, second);
    out[0] = turned(first, corners % 3);
    out[1] = turned(second, corners / 3);
}

/* With half the clearance that surface_at gives. */
static bool is_in_plane(const primitive *triangle, vec3 point) {
    dvec3 a = dvec3_from(triangle->a);
    dvec3 normal = dvec3_cross(dvec3_sub(dvec3_from(triangle->b), a), dvec3_sub(dvec3_from(triangle->c), a));
    vec3 sizes = v3_max(v3_max(v3_abs(triangle->a), v3_abs(triangle->b)), v3_abs(triangle->c));
    double clearance =
        ROUNDING_BOUND * (fabs(normal.x) * sizes.x + fabs(normal.y) * sizes.y + fabs(normal.z) * sizes.z);
    return fabs(dvec3_dot(normal, dvec3_sub(dvec3_from(point), a))) <= clearance / 2;
}

bool pair_is_flat(const primitive pair[2]) {
    return is_in_plane(&pair[0], pair[1].a) && is_in_plane(&pair[1], pair[0].a);
}
