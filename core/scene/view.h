/* The part of a job that says how its scene is looked at. It is plain data with no pointers, so it can be copied to
 * a worker, and changing it never rebuilds the scene. */
#pragma once

#include "core/base/look.h"
#include "core/expr/tape.h"
#include "core/scene/passes.h"

#include <stdint.h>

typedef enum {
    FILTER_GAUSSIAN,
    FILTER_BOX,
} pixel_filter;

typedef enum {
    TONEMAP_NEUTRAL,
    TONEMAP_AGX,
    TONEMAP_NONE,
} tonemap_kind;

typedef struct {
    uint32_t width, height;
    uint32_t samples; /* Paths for each pixel. */
    uint32_t bounces; /* The most scattering events on a path. */
    uint32_t seed;
    pixel_filter filter;
    tonemap_kind tonemap;
    bool transparent; /* Camera rays that hit nothing leave alpha at 0. */
    bool has_background;
    bool denoise;
    double exposure;                  /* Stops. */
    dvec3 background;                 /* Linear; goes behind the objects after tone mapping, in PNG only. */
    double noise;                     /* Unless 0, a pixel stops once its relative error is below this. */
    double seconds;                   /* Unless 0, a frame stops after this much device time. */
    uint32_t passes;                  /* Read it with render_passes. */
    image_format formats[PASS_COUNT]; /* The one file that is stored of each pass, as pass_format spells it. */
} render_settings;

/* What an expression job has in place of a camera. */
typedef struct {
    uint32_t count; /* Of its formulas; 0 for a job with a scene. */
    expr_precision precision;
    uint32_t mean_cost; /* Of their tapes; 0 until the submission has compiled them. */
    bool is_population; /* It has "expressions", each a frame. */
    bool is_scored;     /* It has a target, so its images are made only on request. */
    bool has_images;    /* Inputs or a target, which the scene cache holds. */
} formula_settings;

/* What a batch's frames come to. A document leaves it as zeros, for whoever has read all of its frames to fill in. */
typedef struct {
    uint32_t count;                         /* 0 for a job that is no batch. */
    uint32_t largest_width, largest_height; /* Of the frame with the most pixels. */
    bool changes_scene;
    uint64_t pixels;
} batch_outline;

typedef struct {
    render_settings render;
    camera_spec camera;
    formula_settings formulas;
    batch_outline batch;
} job_view;

/* Settings that take at least the memory of any of its frames. */
static inline render_settings view_largest_render(const job_view *view) {
    render_settings largest = view->render;
    if (view->batch.count) {
        largest.width = view->batch.largest_width;
        largest.height = view->batch.largest_height;
        largest.transparent = true;
    }
    return largest;
}

/* Whether camera rays that hit nothing are left out of the film, with alpha recording the rest. */
static inline bool render_keeps_coverage(const render_settings *render) {
    return render->transparent || render->has_background;
}

static inline uint32_t render_channels(const render_settings *render) {
    return render_keeps_coverage(render) ? 4 : 3;
}

/* The set of passes, which is never empty. */
static inline uint32_t render_passes(const render_settings *render) {
    return render->passes ? render->passes : 1 << PASS_COLOR;
}

static inline pass_kind render_first_pass(const render_settings *render) {
    return (pass_kind)__builtin_ctz(render_passes(render));
}

/* Whether it may end before `samples`. Its steps must then be traced in their order, into one film. */
static inline bool render_stops_early(const render_settings *render) {
    return render->noise > 0 || render->seconds > 0;
}
