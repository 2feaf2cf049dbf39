/* A thread keeps a batch of paths going, and takes them through each stage together, so that their rays can be traced
 * side by side. A path that ends gives its place to the next sample. */
#include "core/device/cpu/paths.h"

#include "core/device/cpu/groups.h"
#include "core/device/cpu/lookahead.h"
#include "core/device/cpu/scenes.h"
#include "core/kernel/path.h"

typedef struct {
    const frame_view *frame;
    const scene_view *scene;
    const ray_scene *world;
    film_pixel *film;
    const pixel_work *work;
    cpu_items *pixels;
    path_order next;
    uint32_t samples_left;

    uint32_t count;
    uint32_t places[RAY_BATCH]; /* In `paths`: `count` that are taken, and then the free ones. */
    path_order orders[RAY_BATCH];
    path paths[RAY_BATCH];
    shadow_ray shadows[RAY_BATCH];
    ray_query queries[RAY_BATCH];
} path_batch;

KERNEL_FN bool has_next_sample(path_batch *batch) {
    const pixel_work *work = batch->work;
    size_t item = 0;
    if (!batch->samples_left && cpu_items_next(batch->pixels, &item)) {
        uint32_t pixel = work->list ? work->list[work->first + item] : work->first + (uint32_t)item;
        batch->next = (path_order){pixel, work->first_sample, sampler_pixel_key(batch->frame->seed, pixel),
                                   frame_pixel_center(batch->frame, pixel)};
        batch->samples_left = work->sample_count;
    }
    return batch->samples_left > 0;
}

KERNEL_FN void begin_paths(path_batch *batch, uint32_t features) {
    uint32_t first = batch->count;
    for (; batch->count < RAY_BATCH && has_next_sample(batch); batch->count++) {
        path_order order = batch->next;
        order.sample += batch->work->sample_count - batch->samples_left--;
        if (features == GROUP_FEATURES) {
            batch->orders[batch->places[batch->count]] = order;
        } else {
            path_begin(&batch->paths[batch->places[batch->count]], batch->frame, features, order.pixel, order.sample);
        }
    }
    if (features == GROUP_FEATURES) {
        THIS_BUILD(groups_begin)
        (batch->frame, batch->orders, &batch->places[first], batch->count - first, batch->paths);
    }
}

/* Lists the places that have a shadow ray, and returns how many do. */
KERNEL_FN uint32_t shade_paths(path_batch *batch, uint32_t features, uint32_t *lit) {
    for (uint32_t i = 0; i < batch->count; i++) {
        const path *p = &batch->paths[batch->places[i]];
        ray_query_set(&batch->queries[i], &p->next, INFINITY, p->extras.time);
    }
    rays_trace(batch->world, batch->queries, batch->count, false);
    if (features == GROUP_FEATURES) {
        return THIS_BUILD(groups_shade)(batch->scene, batch->frame, batch->queries, batch->places, batch->count,
                                        batch->paths, batch->shadows, lit);
    }
    lookahead_fetch_hits(batch->scene, features, batch->queries, batch->count);
    uint32_t lit_count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t place = lit[lit_count] = batch->places[i];
        batch->shadows[place] =
            path_shade(&batch->paths[place], batch->scene, batch->frame, features, batch->queries[i].hit);
        lit_count += batch->shadows[place].t_end > 0;
    }
    return lit_count;
}

/* Leaves the places whose shadow rays must be traced on, and returns how many those are. */
KERNEL_FN uint32_t follow_shadows(path_batch *batch, uint32_t features, uint32_t *lit, uint32_t count) {
    bool nearest = false;
    for (uint32_t i = 0; i < count; i++) {
        const path *p = &batch->paths[lit[i]];
        ray_query_set(&batch->queries[i], &batch->shadows[lit[i]].ray, batch->shadows[lit[i]].t_end, p->extras.time);
        nearest |= shadow_wants_nearest(p, batch->scene, features);
    }
    rays_trace(batch->world, batch->queries, count, !nearest);
    uint32_t left = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t place = lit[left] = lit[i];
        left += shadow_follow(&batch->paths[place], batch->scene, batch->frame, features, &batch->shadows[place],
                              batch->queries[i].hit);
    }
    return left;
}

KERNEL_FN void finish_paths(path_batch *batch) {
    uint32_t going = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        uint32_t place = batch->places[i];
        batch->places[i] = batch->places[going];
        batch->places[going] = place;
        going += batch->paths[place].goes_on;
    }
    for (uint32_t i = going; i < batch->count; i++) {
        path *p = &batch->paths[batch->places[i]];
        path_finish(p, batch->frame, FEATURE_ALL, &batch->film[p->pixel]);
    }
    batch->count = going;
}

KERNEL_FN void trace_samples(path_batch *batch, uint32_t features) {
    while (batch->count || has_next_sample(batch)) {
        begin_paths(batch, features);
        uint32_t lit[RAY_BATCH];
        for (uint32_t count = shade_paths(batch, features, lit); count;) {
            count = follow_shadows(batch, features, lit, count);
        }
        finish_paths(batch);
    }
}

void THIS_BUILD(paths_trace)(void *context, unsigned thread, cpu_items *pixels) {
    (void)thread;
    const path_job *job = context;
    const device_render *render = job->render;
    path_batch batch = {.frame = job->work->frame,
                        .scene = &render->scene->view,
                        .world = ((const cpu_scene *)render->scene)->world,
                        .film = render->film,
                        .work = job->work,
                        .pixels = pixels};
    for (uint32_t i = 0; i < RAY_BATCH; i++) {
        batch.places[i] = i;
    }
    if (render->frame.features & FEATURE_FORMULAS) {
        trace_samples(&batch, FEATURE_ALL);
    } else if (groups_can_trace(batch.frame)) {
        trace_samples(&batch, GROUP_FEATURES);
    } else {
        trace_samples(&batch, FEATURE_ALL & ~FEATURE_FORMULAS);
    }
}
