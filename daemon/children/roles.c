#include "daemon/children/roles.h"

#include "core/base/parallel.h"
#include "daemon/children/parent.h"
#include "daemon/store/folder.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int list_gpus(void) {
    device_info gpus[MOST_GPUS];
    message last = {0};
    size_t count = device_list_gpus(gpus, MOST_GPUS, &last.error);
    for (size_t i = 0; i < count && i < MOST_GPUS; i++) {
        parent_send(&(message){.kind = REPORT_DEVICE, .device = gpus[i]});
    }
    last.kind = count ? REPORT_DONE : REPORT_FAILED;
    parent_send(&last);
    return 0;
}

bool role_run(int argc, char **argv, int *status) {
    if (argc == 5 && strcmp(argv[1], "worker") == 0) {
        parallel_limit_cores((unsigned)strtoul(argv[4], NULL, 10));
        *status = parent_connect() ? worker_run(argv[2], strcmp(argv[3], "cuda") == 0 ? DEVICE_CUDA : DEVICE_CPU) : 1;
    } else if (argc == 3 && strcmp(argv[1], "converter") == 0) {
        *status = parent_connect() ? converter_run(argv[2]) : 1;
    } else if (argc == 3 && strcmp(argv[1], "monitor") == 0) {
        *status = parent_connect() ? monitor_run(argv[2]) : 1;
    } else if (argc == 2 && strcmp(argv[1], "gpus") == 0) {
        *status = parent_connect() ? list_gpus() : 1;
    } else {
        return false;
    }
    return true;
}

bool picture_store(const char *root, const picture_target *target, const render_settings *render, const float *pixels,
                   kiln_error *error) {
    picture image = {render->width, render->height, render_channels(render), pixels, PIXEL_FLOAT32};
    file_path npy = path_of_result(root, &target->job, RESULT_NPY);
    file_path png = path_of_result(root, &target->job, RESULT_PNG);
    unlink(png.text); /* A job that has rendered on has one of fewer samples. */
    return picture_write_npy(&image, npy.text, target->durable, error) &&
           (!target->with_png || picture_write_png(&image, render, png.text, target->durable, error)) &&
           (!target->durable || file_sync(path_join(root, "jobs").text, error));
}
