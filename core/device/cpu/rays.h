/* Rays against a flat scene, on the CPU. Once built, it may be shared between threads. */
#pragma once

#include "core/accel/embree.h"
#include "core/flatten/scene_file.h"
#include "core/kernel/intersect.h"

typedef struct ray_scene ray_scene;

/* The file must outlive the result. */
ray_scene *rays_build(RTCDevice embree, const scene_file *file, kiln_error *error);
/* The same in steps, for a scene that changes. rays_complete builds the prototypes that are new or were forgotten,
 * from the arrays of `view`, in which the others must not have moved. */
ray_scene *rays_open(kiln_error *error);
bool rays_complete(ray_scene *scene, RTCDevice embree, const scene_file *file, const scene_view *view,
                   kiln_error *error);
void rays_forget(ray_scene *scene, size_t first, size_t end);
/* Takes NULL. */
void rays_free(ray_scene *scene);

enum {
    RAY_BATCH = 192
};

typedef struct {
    ray ray;
    ray_hit hit;
} ray_query;

/* Writes in place, since reading back a struct that was just put together stalls the processor. */
static inline void ray_query_set(ray_query *query, const ray *r, float t_end, float time) {
    query->ray = *r;
    query->hit.t = t_end;
    query->hit.time = time;
}

/* Finds the hits of up to RAY_BATCH rays. With `any_hit`, it tells only whether each has one, by `primitive`. */
void rays_trace(const ray_scene *scene, ray_query *queries, uint32_t count, bool any_hit);

ray_hit rays_closest(const ray_scene *scene, ray r, float t_end, float time);
/* As the shutter opens. */
bool rays_blocked(const ray_scene *scene, ray r, float t_end);
