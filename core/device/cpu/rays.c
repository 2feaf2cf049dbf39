#include "core/device/cpu/rays.h"

#include "core/base/integers.h"
#include "core/device/cpu/walk.h"

#include <stdlib.h>

enum {
    CACHED_SHAPES = 8192 /* Their trees take about half a megabyte. */
};

ray_scene *rays_open(kiln_error *error) {
    ray_scene *scene = calloc(1, sizeof *scene);
    if (!scene) {
        error_no_memory(error);
    }
    return scene;
}

bool rays_complete(ray_scene *scene, RTCDevice embree, const scene_file *file, const scene_view *view,
                   kiln_error *error) {
    if (file->prototype_count > scene->count) {
        tree *more = reallocarray(scene->trees, file->prototype_count, sizeof *more);
        if (!more) {
            return error_no_memory(error);
        }
        scene->trees = more;
        while (scene->count < file->prototype_count) {
            more[scene->count++] = (tree){0};
        }
    }
    if (!scene->embree) {
        rtcRetainDevice(embree);
        scene->embree = embree;
    }
    scene->view = *view;
    uint32_t of_worlds = 0;
    uint32_t of_others = 0;
    size_t shapes = 0;
    for (size_t i = 0; i < file->prototype_count; i++) {
        const prototype *run = &file->prototypes[i];
        tree *built = &scene->trees[i];
        if (!built->root && !BEST_BUILD(tree_build)(embree, run, &view->primitives[run->first], built, error)) {
            return false;
        }
        shapes += prototype_size(run);
        of_worlds += i < WORLD_COUNT ? built->stack_size : 0;
        of_others = i < WORLD_COUNT ? 0 : greater(of_others, built->stack_size);
    }
    scene->stack_size = of_worlds + of_others;
    scene->outgrows_cache = shapes > CACHED_SHAPES;
    return true;
}

void rays_forget(ray_scene *scene, size_t first, size_t end) {
    for (size_t i = first; i < end && i < scene->count; i++) {
        tree_free(&scene->trees[i]);
    }
}

ray_scene *rays_build(RTCDevice embree, const scene_file *file, kiln_error *error) {
    ray_scene *scene = rays_open(error);
    scene_view view = scene_file_view(file, file->sections);
    if (scene && !rays_complete(scene, embree, file, &view, error)) {
        rays_free(scene);
        return NULL;
    }
    return scene;
}

void rays_free(ray_scene *scene) {
    if (scene) {
        rays_forget(scene, 0, scene->count);
        if (scene->embree) {
            rtcReleaseDevice(scene->embree);
        }
        free(scene->trees);
        free(scene);
    }
}

void rays_trace(const ray_scene *scene, ray_query *queries, uint32_t count, bool any_hit) {
    BEST_BUILD(walk_rays)(scene, queries, count, any_hit);
}

ray_hit rays_closest(const ray_scene *scene, ray r, float t_end, float time) {
    ray_query query;
    ray_query_set(&query, &r, t_end, time);
    rays_trace(scene, &query, 1, false);
    return query.hit;
}

bool rays_blocked(const ray_scene *scene, ray r, float t_end) {
    ray_query query;
    ray_query_set(&query, &r, t_end, 0);
    rays_trace(scene, &query, 1, true);
    return query.hit.primitive != NO_INDEX;
}
