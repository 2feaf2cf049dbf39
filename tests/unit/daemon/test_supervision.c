/* The service with GPUs and an importer that misbehave on request. This file defines the calls of device.h, flatten.h
 * and bvh_file.h, so they replace the real ones, in the children too.
 *
 * A job's seed chooses what the device does, and its sphere's radius what the importer does. A picture's red channel is
 * the mean of its sample numbers, which shows a sample that is missing or traced twice. Its blue is the first of
 * the rows that were resolved together. */
#include "core/accel/bvh_file.h"
#include "core/device/results.h"
#include "core/flatten/flatten.h"
#include "daemon/children/roles.h"
#include "tests/unit/daemon/fixture.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SEED_FAULT = 1,     /* Ruins the device. */
    SEED_NEEDS_ALL = 2, /* Fits in memory only if it is alone. */
    SEED_TOO_LARGE = 3,
    RADIUS_CRASH = 66,
    RADIUS_BABBLING = 70, /* Its report is overwritten. */
    RADIUS_GREEDY = 77,
    RADIUS_ENDLESS = 88,
    LAUNCH_PATHS = 1 << 20, /* Each launch takes a millisecond. */
};

struct device {
    _Atomic int renders;
};
struct device_scene {
    device *owner;
};
struct device_render {
    device *owner;
    render_settings settings;
    film_pixel *film;
    float *pixels;
};

size_t device_list_gpus(device_info *out, size_t capacity, kiln_error *why_none) {
    (void)capacity;
    (void)why_none;
    out[0] = (device_info){.uuid = "GPU-a0"};
    out[1] = (device_info){.uuid = "GPU-a1"};
    out[2] = (device_info){.uuid = "GPU-b0"};
    out[3] = (device_info){.uuid = "GPU-dead"};
    return 4;
}

bool device_measure_scene(device_kind kind, const char *scene_path, const char *bvh_path, uint64_t *bytes,
                          kiln_error *error) {
    (void)kind;
    *bytes = 100 << 20;
    return (access(scene_path, F_OK) == 0 && access(bvh_path, F_OK) == 0) ||
           error_set(error, ERROR_NOT_FOUND, "a stored file is missing");
}

uint64_t device_measure_render(device_kind kind, const render_settings *render) {
    (void)kind;
    return render->seed == SEED_TOO_LARGE ? 700 << 20 : 1 << 20;
}

uint64_t device_free_bytes(device *target) {
    (void)target;
    return 1 << 30;
}

device *device_open(device_kind kind, device_info *info, kiln_error *error) {
    const char *uuid = getenv("CUDA_VISIBLE_DEVICES");
    if (kind != DEVICE_CUDA || !uuid || strcmp(uuid, "GPU-dead") == 0) {
        error_set(error, ERROR_DEVICE, "it has fallen off the bus");
        return NULL;
    }
    *info = (device_info){.memory_bytes = 1 << 30};
    (void)snprintf(info->model, sizeof info->model, "%.5s", uuid);
    return calloc(1, sizeof(device));
}

void device_close(device *target) {
    free(target);
}

device_scene *device_scene_load(device *target, const char *scene_path, const char *bvh_path, kiln_error *error) {
    (void)scene_path;
    (void)bvh_path;
    (void)error;
    device_scene *scene = calloc(1, sizeof *scene);
    scene->owner = target;
    return scene;
}

float device_scene_film_unit(const device_scene *scene) {
    (void)scene;
    return 1;
}

void device_scene_free(device_scene *scene) {
    free(scene);
}

device_render *device_render_begin(device_scene *scene, const job_view *view, kiln_error *error) {
    if (view->render.seed == SEED_NEEDS_ALL && scene->owner->renders > 0) {
        error_no_memory(error);
        return NULL;
    }
    size_t count = (size_t)view->render.width * view->render.height;
    device_render *render = malloc(sizeof *render);
    *render = (device_render){scene->owner, view->render, calloc(count, sizeof(film_pixel)),
                              calloc(count, 3 * sizeof(float))};
    render->owner->renders++;
    return render;
}

void device_render_free(device_render *render) {
    if (!render) {
        return;
    }
    render->owner->renders--;
    free(render->film);
    free(render->pixels);
    free(render);
}

bool device_render_trace(device_render *render, const tile_work *work, launch_observer observe, void *context,
                         kiln_error *error) {
    if (render->settings.seed == SEED_FAULT) {
        return error_set(error, ERROR_DEVICE, "misaligned address");
    }
    size_t count = (size_t)work->tile.row_count * render->settings.width;
    film_pixel *pixels = render->film + (size_t)work->tile.first_row * render->settings.width;
    uint64_t samples = work->sample_count;
    for (size_t i = 0; i < count; i++) {
        pixels[i].sums[0] += samples * work->first_sample + samples * (samples - 1) / 2;
        pixels[i].counts += samples;
    }
    bool go_on = true;
    for (uint64_t left = count * samples, paths = 0; go_on && left > 0; left -= paths) {
        paths = left < LAUNCH_PATHS ? left : LAUNCH_PATHS;
        usleep(1000);
        go_on = observe(context, &(launch_report){paths, 1, paths == left, 0});
    }
    return true;
}

static size_t pixel_count(const device_render *render) {
    return (size_t)render->settings.width * render->settings.height;
}

bool device_render_read(device_render *render, film *out, kiln_error *error) {
    return film_allocate(out, error) && memcpy(out->pixels, render->film, pixel_count(render) * sizeof *out->pixels);
}

bool device_render_write(device_render *render, const film *earlier, kiln_error *error) {
    (void)error;
    memcpy(render->film, earlier->pixels, pixel_count(render) * sizeof *earlier->pixels);
    return true;
}

bool device_render_join(device_render *render, const film *earlier, kiln_error *error) {
    (void)render;
    (void)earlier;
    return error_set(error, ERROR_SYSTEM, "this device has no adaptive sampling");
}

bool device_render_resolve_rows(device_render *render, film_tile rows, picture *out, kiln_error *error) {
    (void)error;
    size_t width = render->settings.width;
    for (size_t i = rows.first_row * width; i < (rows.first_row + rows.row_count) * width; i++) {
        film_pixel_resolve(render->film[i], 1, 3, &render->pixels[3 * i]);
        render->pixels[3 * i + 2] = (float)rows.first_row;
    }
    *out = (picture){render->settings.width, render->settings.height, 3, render->pixels, PIXEL_FLOAT32};
    return true;
}

bool device_render_resolve(device_render *render, uint32_t least_width, picture *out, kiln_error *error) {
    (void)least_width;
    return device_render_resolve_rows(render, (film_tile){0, render->settings.height}, out, error);
}

bool device_render_results(device_render *render, uint32_t passes, frame_results *out, launch_observer observe,
                           void *context, kiln_error *error) {
    (void)observe;
    (void)context;
    if (!passes) {
        return true;
    }
    picture image;
    results_reset(out, pixel_count(render) * 3 * sizeof(float), error);
    device_render_resolve(render, render->settings.width, &image, error);
    out->pictures[PASS_COLOR] = image;
    out->pictures[PASS_COLOR].pixels = memcpy(out->memory, image.pixels, picture_bytes(&image));
    return true;
}

bool flatten_scene(const job_document *document, const char *files_folder, const char *scene_path, error_list *warnings,
                   kiln_error *error) {
    (void)files_folder;
    error_set(error_list_add(warnings), ERROR_INVALID, "imported by %d", getpid());
    double radius = document->objects[0].sphere.radius;
    if (radius == RADIUS_CRASH) {
        abort();
    }
    if (radius == RADIUS_BABBLING) {
        memset(error, 'x', sizeof *error);
        return false;
    }
    if (radius == RADIUS_ENDLESS) {
        pause();
    }
    if (radius == RADIUS_GREEDY) {
        void *volatile most = malloc((size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 4 * 3);
        if (!most) {
            return error_no_memory(error);
        }
        free(most);
    }
    static const uint8_t contents[1000];
    return file_write(scene_path, &(byte_span){contents, sizeof contents}, 1, false, error);
}

bool bvh_file_build(const char *scene_path, const char *bvh_path, kiln_error *error) {
    (void)scene_path;
    return file_write(bvh_path, NULL, 0, false, error);
}

/* ---- The tests ---- */

enum {
    BRIEF = 100,       /* Samples that take two launches. */
    A_SECOND = 65536,  /* About. */
    ENDLESS = 1 << 20, /* Longer than any test waits. */
};

static const char *submit_sphere(fixture *test, double radius, int samples, int seed) {
    const char *render = text_of(test, "\"width\": 127, \"height\": 129, \"samples\": %d, \"seed\": %d", samples, seed);
    return submit(test, sphere_job(test, radius, render));
}

static const char *submit_awaited(fixture *test, const char *render) {
    return submit_request(test, &(job_request){.document = bytes_of(sphere_job(test, 1, render)),
                                               .priority = PRIORITY_NORMAL,
                                               .awaited = RESULT_NPY,
                                               .caller_waits = true});
}

static void assert_complete(fixture *test, const char *id, int samples) {
    picture image;
    kiln_error error;
    assert_true(picture_view_npy(await_npy(test, id), &image, &error));
    assert_int_equal(image.width * image.height, get_job(test, id).width * get_job(test, id).height);
    for (size_t i = 0; i < (size_t)image.width * image.height; i++) {
        assert_true(picture_value(&image, 3 * i) == (float)(samples - 1) / 2);
    }
    assert_int_equal(get_job(test, id).stats.samples, (uint64_t)samples * image.width * image.height);
}

static void assert_fails(fixture *test, const char *id, error_code code, const char *words) {
    job_snapshot job = await_end(test, id);
    assert_int_equal(job.state, JOB_FAILED);
    assert_int_equal(job.error->code, code);
    assert_non_null(strstr(job.error->message, words));
}

/* Which import the job's scene came from. */
static const char *importer_of(fixture *test, double radius) {
    const char *id = submit_sphere(test, radius, BRIEF, 0);
    assert_complete(test, id, BRIEF);
    assert_int_equal(get_job(test, id).warning_count, 1);
    return get_job(test, id).warnings[0].message;
}

static void a_frame_spreads_over_gpus_of_one_model(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0,cuda:2,cuda:1");
    const char *id = submit_sphere(test, 1, 2 * A_SECOND, 0);
    assert_complete(test, id, 2 * A_SECOND);
    job_snapshot job = get_job(test, id);
    assert_int_equal(job.device_count, 2);
    assert_string_equal(job.devices[0], "cuda:0");
    assert_string_equal(job.devices[1], "cuda:1");
    assert_int_equal(count_in(test, text_of(test, "jobs/%s", id)), 3); /* The picture, frame.json and one film. */
}

/* The frame takes 29 launches in one lease, and 30 in two. */
static uint64_t launches_for(fixture *test, int bounces, int seed) {
    const char *render = text_of(
        test, "\"width\": 400, \"height\": 400, \"samples\": 190, \"bounces\": %d, \"seed\": %d", bounces, seed);
    return await_end(test, submit_awaited(test, render)).stats.launches;
}

/* Sending it takes about as long as tracing it, which the first job shows. */
static void a_quick_large_frame_is_finished_in_several_parts(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    const char *id = NULL;
    for (int i = 0; i < 2; i++) {
        id = submit_awaited(test, "\"width\": 1024, \"height\": 1024, \"samples\": 4");
        assert_complete(test, id, 4);
    }
    picture image;
    assert_allowed(picture_view_npy(await_npy(test, id), &image, &error));
    int parts = 0;
    for (uint32_t row = 0; row < image.height; row++) {
        parts += picture_value(&image, (size_t)3 * row * image.width + 2) == row;
    }
    assert_in_range(parts, 3, 4);
}

static void a_short_job_is_one_lease_only_if_its_view_has_been_measured(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    assert_int_equal(launches_for(test, 1, 10), 30);
    assert_int_equal(launches_for(test, 1, 11), 29);
    assert_int_equal(launches_for(test, 50, 11), 30);
}

static void a_spread_frame_goes_on_when_one_worker_dies(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0,cuda:1");
    const char *id = submit_sphere(test, 1, 2 * A_SECOND, 0);
    wait_until(get_device(test, 1).job_count == 1);
    kill(get_device(test, 1).pid, SIGKILL);
    assert_complete(test, id, 2 * A_SECOND);
}

static void a_cancelled_spread_frame_is_merged(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0,cuda:1");
    const char *id = submit_sphere(test, 1, ENDLESS, 0);
    wait_until(get_job(test, id).device_count == 2);
    cancel_job(test, id);
    assert_int_equal(await_end(test, id).state, JOB_CANCELLED);
    picture image;
    kiln_error error;
    assert_true(picture_view_npy(get_result(test, id, RESULT_NPY), &image, &error));
    assert_true(picture_value(&image, 0) > 0);
}

static void a_job_that_ruins_the_device_fails_alone(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    const char *innocent = submit_sphere(test, 1, A_SECOND / 2, 0);
    wait_until(get_job(test, innocent).state == JOB_RUNNING);
    const char *guilty = submit_sphere(test, 1, BRIEF, SEED_FAULT);
    assert_fails(test, guilty, ERROR_DEVICE, "gave up after 3 attempts: device cuda:0 failed: misaligned address");
    assert_complete(test, innocent, A_SECOND / 2);
}

static void a_device_on_which_every_job_crashes_is_taken_out_of_service(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    for (int i = 0; i < 3; i++) {
        assert_string_not_equal(get_device(test, 0).state, "out_of_service");
        assert_fails(test, submit_sphere(test, 1, BRIEF, SEED_FAULT), ERROR_DEVICE, "misaligned address");
    }
    const char *id = submit_sphere(test, 1, BRIEF, 0);
    wait_until(get_job(test, id).waiting_for && strstr(get_job(test, id).waiting_for, "a device"));
    assert_string_equal(get_device(test, 0).state, "out_of_service");
}

static void a_job_that_lacks_memory_waits_for_an_empty_device(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    const char *other = submit_sphere(test, 1, A_SECOND / 2, 0);
    wait_until(get_job(test, other).progress > 0);
    const char *large = submit_sphere(test, 1, BRIEF, SEED_NEEDS_ALL);
    const char *too_large = submit_sphere(test, 1, BRIEF, SEED_TOO_LARGE);
    assert_complete(test, large, BRIEF);
    assert_fails(test, too_large, ERROR_TOO_LARGE, "needs 800 MiB of memory");
}

static void a_device_that_cannot_start_says_why_and_others_work(void **state) {
    fixture *test = *state;
    kiln_error error;
    strcpy(test->options.engine.devices, "cuda:3,cuda:0"); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    test->daemon = service_start(&test->options, &error);
    test->who = service_administrator(test->daemon);
    assert_complete(test, submit_sphere(test, 1, BRIEF, 0), BRIEF);
    wait_until(strcmp(get_device(test, 0).state, "out_of_service") == 0);
    assert_string_equal(get_device(test, 0).error, "it has fallen off the bus");
}

static void a_bad_import_fails_only_its_job(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    const char *endless = submit_sphere(test, RADIUS_ENDLESS, BRIEF, 0);
    assert_fails(test, submit_sphere(test, RADIUS_CRASH, BRIEF, 0), ERROR_SYSTEM, "importing the scene crashed");
    assert_fails(test, submit_sphere(test, RADIUS_BABBLING, BRIEF, 0), ERROR_SYSTEM, "importing the scene crashed");
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* Such a build has no memory limit. */
    assert_fails(test, submit_sphere(test, RADIUS_GREEDY, BRIEF, 0), ERROR_NO_MEMORY, "out of memory");
#endif
    assert_complete(test, submit_sphere(test, 1, BRIEF, 0), BRIEF);
    cancel_job(test, endless);
    assert_int_equal(await_end(test, endless).state, JOB_CANCELLED);
    wait_until(count_in(test, "cache") == 1);
}

static void a_scene_is_imported_once_even_across_a_restart(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    const char *together = submit_sphere(test, 1, BRIEF, 9);
    const char *first = importer_of(test, 1);
    assert_string_equal(await_end(test, together).warnings[0].message, first);
    assert_string_not_equal(importer_of(test, 2), first);
    start_service(test, "cuda:0");
    assert_string_equal(importer_of(test, 1), first);
}

static void a_damaged_scene_is_imported_again(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    const char *first = importer_of(test, 1);
    start_service(test, "cuda:0");
    folder_sweep(path_join(test->folder.text, "cache").text, NULL, NULL);
    assert_string_not_equal(importer_of(test, 1), first);
    assert_int_equal(count_in(test, "cache"), 1);
}

static void caches_drop_the_least_recently_used_scene(void **state) {
    fixture *test = *state;
    test->options.store.cache_bytes = 5 * (1000 + sizeof(kiln_error)) / 2; /* Two scenes, with their framing. */
    start_service(test, "cuda:0");
    const char *one = importer_of(test, 1);
    const char *two = importer_of(test, 2);
    assert_string_equal(importer_of(test, 1), one);
    importer_of(test, 3);
    assert_int_equal(count_in(test, "cache"), 2);
    assert_int_equal(get_device(test, 0).scene_bytes, 200 << 20);
    assert_string_equal(importer_of(test, 1), one);
    assert_string_not_equal(importer_of(test, 2), two);
}

static void four_jobs_share_a_device_and_the_fifth_waits(void **state) {
    fixture *test = *state;
    start_service(test, "cuda:0");
    const char *ids[5];
    for (int i = 0; i < 5; i++) {
        ids[i] = submit_sphere(test, 1, ENDLESS, 0);
    }
    for (int i = 0; i < 4; i++) {
        wait_until(get_job(test, ids[i]).progress > 0);
    }
    assert_int_equal(get_job(test, ids[4]).state, JOB_QUEUED);
    delete_job(test, ids[1]);
    wait_until(get_job(test, ids[4]).progress > 0);
}

int main(int argc, char **argv) {
    int status = 0;
    if (role_run(argc, argv, &status)) {
        return status;
    }
    const struct CMUnitTest tests[] = {
        fixture_test(a_frame_spreads_over_gpus_of_one_model),
        fixture_test(a_quick_large_frame_is_finished_in_several_parts),
        fixture_test(a_short_job_is_one_lease_only_if_its_view_has_been_measured),
        fixture_test(a_spread_frame_goes_on_when_one_worker_dies),
        fixture_test(a_cancelled_spread_frame_is_merged),
        fixture_test(a_job_that_ruins_the_device_fails_alone),
        fixture_test(a_device_on_which_every_job_crashes_is_taken_out_of_service),
        fixture_test(a_job_that_lacks_memory_waits_for_an_empty_device),
        fixture_test(a_device_that_cannot_start_says_why_and_others_work),
        fixture_test(a_bad_import_fails_only_its_job),
        fixture_test(a_scene_is_imported_once_even_across_a_restart),
        fixture_test(a_damaged_scene_is_imported_again),
        fixture_test(caches_drop_the_least_recently_used_scene),
        fixture_test(four_jobs_share_a_device_and_the_fifth_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
