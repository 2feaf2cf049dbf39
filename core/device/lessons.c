#include "core/device/lessons.h"

#include <math.h>

enum {
    LESSON_COUNT = 5,
    LAST_LESSON_SAMPLES = 3, /* The others have one. */
    LESSON_BOUNCES = 10,
    LEAST_LESSON_PIXELS = 1 << 10, /* Fewer teach nothing. */
    MOST_LESSON_PIXELS = 1 << 18,
    CELL_PIXELS = 75, /* The most that a cell is wide, in a lesson's picture. */
    PIXELS_PER_SLOT = 8,
};

/* Where paths leave the scene after fewer vertices than this, steering costs more time than it saves. */
#define LEAST_VISITS_PER_PATH 2.5
/* Paths that shared their random numbers with the lessons would be biased by them. */
#define LESSON_SEED_MASK 0x6c657373u

typedef struct {
    uint32_t width, height;
    uint32_t slot_count; /* A power of two; 0 if the picture is too small to learn from. */
} lesson_size;

static lesson_size size_for(uint32_t width, uint32_t height) {
    double scale = fmin(0.5, sqrt(MOST_LESSON_PIXELS / ((double)width * height)));
    lesson_size size = {(uint32_t)ceil(width * scale), (uint32_t)ceil(height * scale), 0};
    double pixels = (double)size.width * size.height;
    size.slot_count = pixels < LEAST_LESSON_PIXELS ? 0 : (uint32_t)exp2(round(log2(pixels / PIXELS_PER_SLOT)));
    return size;
}

uint64_t lessons_measure(const render_settings *render) {
    return (size_for(render->width, render->height).slot_count + 1) * (sizeof(steering_slot) + sizeof(steering_tally));
}

static void widen_pixels(camera *eye, const frame_view *frame, lesson_size size) {
    eye->pixel_right = v3_scale(eye->pixel_right, (float)frame->width / (float)size.width);
    eye->pixel_down = v3_scale(eye->pixel_down, (float)frame->height / (float)size.height);
}

/* The same view with fewer pixels. */
static frame_view lesson_frame(const frame_view *frame, lesson_size size) {
    frame_view lesson = *frame;
    widen_pixels(&lesson.eye, frame, size);
    widen_pixels(&lesson.closing_eye, frame, size);
    lesson.width = size.width;
    lesson.height = size.height;
    lesson.bounces = frame->bounces < LESSON_BOUNCES ? frame->bounces : LESSON_BOUNCES;
    lesson.seed ^= LESSON_SEED_MASK;
    float cell = CELL_PIXELS * v3_length(lesson.eye.pixel_right);
    lesson.steering = (steering_view){.slot_mask = size.slot_count - 1,
                                      .cell_angle = frame->is_parallel ? 0 : cell,
                                      .least_cell_size = frame->is_parallel ? cell : 1e-20f};
    return lesson;
}

typedef struct {
    launch_observer observe;
    void *context;
    bool is_stopped;
} lesson_watch;

static bool watch_lesson(void *context, const launch_report *launch) {
    lesson_watch *watch = context;
    watch->is_stopped = !watch->observe(watch->context, &(launch_report){.milliseconds = launch->milliseconds});
    return !watch->is_stopped;
}

/* The first lesson also tells whether the rest are worth taking. */
static bool take_all(device_render *render, const frame_view *lesson, lesson_watch *watch, bool *is_worthwhile,
                     kiln_error *error) {
    const render_backend *backend = backend_of(render);
    const steering_view *steering = &lesson->steering;
    pixel_work work = {.frame = lesson, .count = lesson->width * lesson->height};
    for (uint32_t i = 0; i < LESSON_COUNT && *is_worthwhile && !watch->is_stopped; i++) {
        work.first_sample = STEERING_FIRST_SAMPLE + i;
        work.sample_count = i + 1 < LESSON_COUNT ? 1 : LAST_LESSON_SAMPLES;
        if (!backend->trace(render, &work, watch_lesson, watch, error) || !backend->learn(render, steering, error)) {
            return false;
        }
        if (i == 0) {
            uint64_t visits = 0;
            if (!backend->copy(render, &visits, &steering->tallies[steering->slot_mask + 1].visits, sizeof visits,
                               error)) {
                return false;
            }
            *is_worthwhile = (double)visits / VISIT >= LEAST_VISITS_PER_PATH * work.count;
        }
    }
    return true;
}

bool lessons_take(device_render *render, launch_observer observe, void *context, kiln_error *error) {
    const render_backend *backend = backend_of(render);
    lesson_size size = size_for(render->frame.width, render->frame.height);
    if (!size.slot_count || !(render->frame.features & FEATURE_LIGHTS) ||
        render->frame.bounces < LEAST_VISITS_PER_PATH) {
        render->has_learned = true;
        return true;
    }
    frame_view lesson = lesson_frame(&render->frame, size);
    steering_view *steering = &lesson.steering;
    lesson_watch watch = {observe, context, false};
    bool is_worthwhile = true;
    bool ok = (steering->slots = backend->allocate(render, size.slot_count * sizeof(steering_slot), error)) &&
              (steering->tallies = backend->allocate(render, (size.slot_count + 1) * sizeof(steering_tally), error)) &&
              take_all(render, &lesson, &watch, &is_worthwhile, error);
    backend->release(render, steering->tallies);
    steering->tallies = NULL;
    render->has_learned = ok && !watch.is_stopped;
    if (render->has_learned && is_worthwhile) {
        render->frame.steering = *steering;
    } else {
        backend->release(render, steering->slots);
    }
    return ok;
}
