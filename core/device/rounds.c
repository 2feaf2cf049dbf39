/* Traces work, leaving out what `noise` and `seconds` spare. */
#include "core/device/lessons.h"

#include <math.h>

enum {
    MOST_GROWTH = 4 /* Of the samples, before the clock is looked at again. */
};

/* Stands between a backend and the caller's observer, to which all the parts of some work are one. */
typedef struct {
    device_render *render;
    launch_observer observe;
    void *context;
    uint64_t skipped_paths; /* Not reported yet. */
    bool is_last_part, is_stopped;
} trace_watch;

static bool report(trace_watch *watch, launch_report launch) {
    launch.skipped_paths = watch->skipped_paths;
    launch.is_last = launch.is_last && watch->is_last_part;
    watch->render->course.seconds += launch.milliseconds / 1e3;
    watch->render->course.skipped_paths += watch->skipped_paths;
    watch->skipped_paths = 0;
    watch->is_stopped = !watch->observe(watch->context, &launch);
    return !watch->is_stopped;
}

static bool watch_launch(void *context, const launch_report *launch) {
    return report(context, *launch);
}

/* How many samples from `sample` on should fit in the time that is left. The first always does. */
static uint32_t samples_in_time(const device_render *render, uint32_t sample) {
    const film_course *course = &render->course;
    double limit = render->view.render.seconds;
    if (sample == 0 || course->seconds >= limit) {
        return sample == 0;
    }
    double fitting = sample * (limit - course->seconds) / fmax(course->seconds, 1e-9);
    return (uint32_t)fmax(fmin(fitting, (MOST_GROWTH - 1.0) * sample), 1);
}

/* Shortens the part to what can be traced with no decision in between, and makes those that come before it. They are
 * made only where a sample begins, so that every row of the picture is treated alike. */
static bool plan_part(device_render *render, tile_work *part, kiln_error *error) {
    const render_settings *settings = &render->view.render;
    film_course *course = &render->course;
    uint32_t sample = part->first_sample;
    uint32_t most = UINT32_MAX;
    if (settings->seconds > 0 && part->tile.first_row == 0 && !course->end_sample) {
        most = samples_in_time(render, sample);
        course->end_sample = most ? 0 : sample;
    }
    if (course->end_sample && sample >= course->end_sample) {
        return true;
    }
    if (settings->noise > 0) {
        uint32_t round_left = round_end(sample) - sample;
        most = round_left < most ? round_left : most;
        if (sample == round_end(course->round_start)) {
            course->round_start = sample;
            if (!backend_of(render)->decide(render, error)) {
                return false;
            }
        } else if (round_end(sample) != round_end(course->round_start)) {
            return error_set(error, ERROR_SYSTEM, "the rounds of adaptive sampling came out of order");
        }
    }
    part->sample_count = most < part->sample_count ? most : part->sample_count;
    return true;
}

static bool trace_part(trace_watch *watch, const tile_work *part, kiln_error *error) {
    device_render *render = watch->render;
    film_course *course = &render->course;
    uint32_t pixels = part->tile.row_count * render->frame.width;
    pixel_work work = {&render->frame,    NULL, part->tile.first_row * render->frame.width, pixels, part->first_sample,
                       part->sample_count};
    if (course->end_sample && part->first_sample >= course->end_sample) {
        work.count = 0;
    } else if (course->round_start >= NOISE_LEAST_SAMPLES) {
        if (!backend_of(render)->list_unfinished(render, &work, error)) {
            return false;
        }
        work.list = render->unfinished;
        work.first = 0;
        /* With no new samples, no later round can wake a pixel. */
        course->end_sample = !work.count && pixels == render->pixel_count ? part->first_sample : 0;
    }
    watch->skipped_paths += (uint64_t)(pixels - work.count) * part->sample_count;
    if (work.count && !render->has_learned && !lessons_take(render, watch_launch, watch, error)) {
        return false;
    }
    return !work.count || watch->is_stopped || backend_of(render)->trace(render, &work, watch_launch, watch, error);
}

bool device_render_trace(device_render *render, const tile_work *work, launch_observer observe, void *context,
                         kiln_error *error) {
    trace_watch watch = {render, observe, context, 0, false, false};
    for (tile_work left = *work; left.sample_count && !watch.is_stopped;) {
        tile_work part = left;
        if (!plan_part(render, &part, error)) {
            return false;
        }
        left.first_sample += part.sample_count;
        left.sample_count -= part.sample_count;
        watch.is_last_part = !left.sample_count;
        if (!trace_part(&watch, &part, error)) {
            return false;
        }
    }
    if (watch.skipped_paths) {
        report(&watch, (launch_report){.is_last = true});
    }
    return true;
}

bool device_render_join(device_render *render, const film *earlier, kiln_error *error) {
    const render_backend *backend = backend_of(render);
    uint32_t height = render->frame.height;
    tile_work next = {{0, height}, (uint32_t)(span_list_first_gap(&earlier->steps) / height), 1};
    if (!device_render_write(render, earlier, error) || !plan_part(render, &next, error)) {
        return false;
    }
    render->course.seconds = 0;
    render->course.skipped_paths = 0;
    backend->release(render, render->film);
    render->noise.film = render->film = backend->allocate(render, render->pixel_count * sizeof *render->film, error);
    return render->film != NULL;
}
