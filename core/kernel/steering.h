/* What a render learns of its scene's light from a few paths that add nothing to the picture, and how later paths use
 * that: they scatter towards where light came from, and are ended sooner where little does.
 *
 * Surfaces are cut into cells that look about equally large from the camera, and each cell is hashed to a slot. Cells
 * that share one blur what is learned, which costs noise and never bias. A slot weighs 8 x 8 bins of the square of
 * random numbers that a diffuse bounce is drawn from, as Guo et al. 2018 do for whole paths. So it learns the light
 * times the cosine, and its warp keeps Sobol points apart. A ray is credited with what was last learned of the cell
 * that it meets (Dahm and Keller 2017), so light spreads by one bounce with each lesson. */
#pragma once

#include "core/kernel/pyramid.h"
#include "core/kernel/scene.h"

enum {
    STEERING_SIDE = 8,
    STEERING_BINS = STEERING_SIDE * STEERING_SIDE,
    STEERING_BLOCKS = 1 + 4 + 16,
    VISIT = 16, /* What one visit adds to a tally, which is then still exact after being halved a few times. */
    LEAST_VISITS = 4,
};

/* Radiances are the mean of the colours, and are those that a white surface would send on. */
typedef struct {
    alignas(16) float scattered; /* The radiance that scattered rays find. */
    float total;                 /* With that of light samples. */
    float openness;              /* The root of the share of their light that arrives; 0 if the slot knows nothing. */
    uint32_t unused;
} steering_facts;

typedef struct {
    steering_facts facts;
    vec4 pyramid[STEERING_BLOCKS]; /* Of densities. */
} steering_slot;

/* Sums in the film's units, which do not depend on order. */
typedef struct {
    uint64_t visits;
    uint64_t offered, arrived; /* By light samples. */
    uint64_t bins[STEERING_BINS];
} steering_tally;

typedef struct {
    steering_slot *slots;    /* NULL until the lessons begin. */
    steering_tally *tallies; /* NULL unless the paths are a lesson's. */
    uint32_t slot_mask;
    float cell_angle, least_cell_size;
} steering_view;

/* `kind` keeps different materials apart. Normals that share a cell have nearly the same basis_around. A cell's size is
 * a power of two, and adding 1.5 * 2^23 rounds a number into a float's low bits. */
KERNEL_FN uint32_t steering_slot_at(const steering_view *steering, vec3 from_camera, vec3 normal, uint32_t kind) {
    float size = max_f(v3_length(from_camera) * steering->cell_angle, steering->least_cell_size);
    uint32_t exponent = float_bits(size) & 0x7f800000;
    vec3 place = v3_step(v3_all(0x1.8p23f), from_camera, float_from_bits(0x7f000000 - exponent));
    vec3 tilt = v3_step(v3_all(0x1.8p23f), normal, 1.2f);
    uint32_t facing = float_bits(tilt.x) + 4 * float_bits(tilt.y) + 16 * (float_bits(normal.z) >> 31) + 32 * kind;
    return hash_bits(float_bits(place.x) * 0x9e3779b1 + float_bits(place.y) * 0x85ebca77 +
                     float_bits(place.z) * 0xc2b2ae3d + (exponent + facing) * 0x27d4eb2f) &
           steering->slot_mask;
}

KERNEL_FN uint32_t steering_bin_of(vec2 u) {
    return (uint32_t)(u.y * STEERING_SIDE) * STEERING_SIDE + (uint32_t)(u.x * STEERING_SIDE);
}

KERNEL_FN vec2 steering_place_in(pyramid_cell bin) {
    return v2(min_f(((float)bin.column + bin.u.x) / STEERING_SIDE, BELOW_ONE),
              min_f(((float)bin.row + bin.u.y) / STEERING_SIDE, BELOW_ONE));
}

/* Moves `u` to where the slot's weight is, and returns the density there. */
KERNEL_FN float steering_warp(const steering_slot *slot, vec2 *u) {
    pyramid_cell bin = pyramid_pick_small(slot->pyramid, STEERING_SIDE, *u);
    *u = steering_place_in(bin);
    return bin.weight;
}

/* The limit is some times the brightest light, and leaves room for every path of the lessons. */
KERNEL_FN void steering_credit(uint64_t *sum, rgb radiance, float film_scale) {
    float units = min_f(max_f(v3_mean(radiance) * film_scale, 0), 0x1p39f);
    if (units >= 1) {
        shared_sum_add(sum, (uint64_t)units);
    }
}

/* A bin's sum, blurred with its neighbours'. */
KERNEL_FN float steering_blurred(const float sums[STEERING_BINS], int column, int row) {
    const float share = 0.15f;
    float total = 0;
    KERNEL_UNROLL
    for (int i = 0; i < 9; i++) {
        int x = column + i % 3 - 1;
        int y = row + i / 3 - 1;
        bool is_inside = x >= 0 && x < STEERING_SIDE && y >= 0 && y < STEERING_SIDE;
        total += (i % 3 == 1 ? 1 - 2 * share : share) * (i / 3 == 1 ? 1 - 2 * share : share) *
                 sums[is_inside ? y * STEERING_SIDE + x : row * STEERING_SIDE + column];
    }
    return total;
}

/* Fills a slot from its tally, and halves that, since earlier lessons knew less. */
KERNEL_FN void steering_learn(const steering_view *steering, float film_unit, uint32_t index) {
    steering_tally *tally = &steering->tallies[index];
    float visits = (float)tally->visits / VISIT;
    if (visits < LEAST_VISITS) {
        return;
    }
    float sums[STEERING_BINS];
    float scattered = 0;
    KERNEL_UNROLL
    for (int i = 0; i < STEERING_BINS; i++) {
        sums[i] = (float)tally->bins[i];
        scattered += sums[i];
        tally->bins[i] /= 2;
    }
    /* Some of the density stays even, and more while there are few visits, for the light that no lesson found. */
    float trust = scattered > 0 ? 0.8f * visits / (visits + STEERING_BINS) : 0;
    steering_slot *slot = &steering->slots[index];
    float densities[STEERING_BINS];
    KERNEL_UNROLL
    for (int i = 0; i < STEERING_BINS; i++) {
        float share = steering_blurred(sums, i % STEERING_SIDE, i / STEERING_SIDE) / max_f(scattered, 1);
        densities[i] = mix(1, STEERING_BINS * share, trust);
    }
    pyramid_fill_small(slot->pyramid, densities, STEERING_SIDE);

    float seen = (float)tally->arrived / max_f((float)tally->offered, 1);
    steering_facts facts = {scattered / visits * film_unit, (scattered + (float)tally->arrived) / visits * film_unit,
                            sqrtf(min_f(seen + 1 / visits + 0.01f, 1)), 0};
    slot->facts = facts;
    tally->visits /= 2;
    tally->offered /= 2;
    tally->arrived /= 2;
}
