#include "core/device/lessons.h"

#include "core/base/integers.h"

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

static lesson_size size_for(uint32_t width, uint32_t height, uint32_t most_pixels) {
    double scale = fmin(0.5, sqrt(most_pixels / ((double)width * height)));
    lesson_size size = {(uint32_t)ceil(width * scale), (uint32_t)ceil(height * scale), 0};
    double pixels = (double)size.width * size.height;
    size.slot_count = pixels < LEAST_LESSON_PIXELS ? 0 : (uint32_t)exp2(round(log2(pixels / PIXELS_PER_SLOT)));
    return size;
}

uint64_t lessons_measure(const render_settings *render) {
    lesson_size size = size_for(render->width, render->height, MOST_LESSON_PIXELS);
    return size.slot_count * (sizeof(steering_slot) + sizeof(steering_tally));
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
    lesson.bounces = lesser(frame->bounces, LESSON_BOUNCES);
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

static bool open_tables(device_render *render, steering_view *steering, kiln_error *error) {
    const render_backend *backend = backend_of(render);
    size_t count = steering->slot_mask + 1;
    return (steering->slots = backend->allocate(render, count * sizeof *steering->slots, error)) &&
           (steering->tallies = backend->allocate(render, count * sizeof *steering->tallies, error));
}

static bool trace_lesson(device_render *render, const frame_view *lesson, uint32_t number, uint32_t samples,
                         lesson_watch *watch, kiln_error *error) {
    pixel_work work = {lesson, NULL, 0, lesson->width * lesson->height, number, samples};
    return backend_of(render)->trace(render, &work, watch_lesson, watch, error);
}

/* Counts the vertices of a few paths, in a lesson with one slot. */
static bool probe(device_render *render, lesson_watch *watch, bool *is_enclosed, kiln_error *error) {
    const render_backend *backend = backend_of(render);
    lesson_size size = size_for(render->frame.width, render->frame.height, LEAST_LESSON_PIXELS);
    size.slot_count = 1;
    frame_view lesson = lesson_frame(&render->frame, size);
    uint64_t visits = 0;
    bool ok = open_tables(render, &lesson.steering, error) && trace_lesson(render, &lesson, 0, 1, watch, error) &&
              backend->copy(render, &visits, &lesson.steering.tallies->visits, sizeof visits, error);
    *is_enclosed = (double)visits / VISIT >= LEAST_VISITS_PER_PATH * size.width * size.height;
    backend->release(render, lesson.steering.tallies);
    backend->release(render, lesson.steering.slots);
    return ok;
}

static bool take_all(device_render *render, lesson_size size, lesson_watch *watch, kiln_error *error) {
    const render_backend *backend = backend_of(render);
    frame_view lesson = lesson_frame(&render->frame, size);
    bool ok = open_tables(render, &lesson.steering, error);
    for (uint32_t i = 0; ok && i < LESSON_COUNT && !watch->is_stopped; i++) {
        ok = trace_lesson(render, &lesson, i, i + 1 < LESSON_COUNT ? 1 : LAST_LESSON_SAMPLES, watch, error) &&
             backend->learn(render, &lesson.steering, error);
    }
    backend->release(render, lesson.steering.tallies);
    lesson.steering.tallies = NULL;
    if (ok && !watch->is_stopped) {
        render->frame.steering = lesson.steering;
    } else {
        backend->release(render, lesson.steering.slots);
    }
    return ok;
}

bool lessons_take(device_render *render, launch_observer observe, void *context, kiln_error *error) {
    const frame_view *frame = &render->frame;
    lesson_size size = size_for(frame->width, frame->height, MOST_LESSON_PIXELS);
    lesson_watch watch = {observe, context, false};
    bool may_gain = size.slot_count && frame->features & FEATURE_LIGHTS && frame->bounces > LEAST_VISITS_PER_PATH;
    bool is_enclosed = false;
    bool ok = (!may_gain || probe(render, &watch, &is_enclosed, error)) &&
              (!is_enclosed || watch.is_stopped || take_all(render, size, &watch, error));
    render->has_learned = ok && !watch.is_stopped;
    return ok;
}
