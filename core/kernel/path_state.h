/* What a path carries from one ray to the next. */
#pragma once

#include "core/kernel/intersect.h"
#include "core/kernel/medium.h"
#include "core/kernel/steering.h"

/* Used only with FEATURE_MATERIALS or above. */
typedef struct {
    vec3 scattered_at; /* The path's last vertex, which is not where `next` starts once it has crossed something. */
    enclosure inside, shadow_inside;
    float shadow_end; /* The shadow ray's `t_end`. */
    float time;
    uint32_t cut_away; /* The material whose hidden back the camera saw through, or NO_INDEX. It casts no shade. */
    uint32_t sets_used;
    uint32_t crossings, shadow_crossings;
    bool is_diffused;    /* It no longer shows things, and only gathers light. */
    bool catches_shadow; /* Its shadow ray decides whether the pixel is covered. */
} path_extras;

typedef struct {
    ray next; /* Its direction is a unit. */
    rgb throughput;
    rgb radiance;
    vec3 receiver_normal; /* As the light tree saw the path's last vertex. */
    float scatter_pdf;    /* Of `next` by solid angle; 0 from the camera or a perfectly smooth surface. */
    float compression;    /* The part of `throughput` that refraction gave, and will take back on the way out. */
    uint32_t pixel, sample, key;
    uint32_t vertices; /* Where it has scattered or ended so far. */
    union {
        float yardstick; /* What roulette measures light by: about what the first rough vertex finds; 0 before it. */
        uint32_t bin;    /* In a lesson, the slot times STEERING_BINS plus the bin that `next` left by; or NO_INDEX. */
    };
    flag goes_on;
    path_extras extras;
} path;

typedef struct {
    ray ray;
    float t_end; /* 0 if there is no ray to trace. */
    rgb light;   /* What the path gains if nothing is in the way. */
} shadow_ray;

/* For what few paths need. */
KERNEL_FN sample_set path_draw_extra(path *p) {
    return sampler_draw(p->key, p->sample, p->extras.sets_used++);
}

KERNEL_FN void path_add_light(path *p, rgb light) {
    p->radiance = v3_add(p->radiance, light);
}
