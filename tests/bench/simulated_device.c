/* Makes kilnd's CPU device take the time that a GPU would, and trace nothing. Films, frames and messages stay real. */
#include "core/device/backend.h"
#include "daemon/clock.h"

#include <math.h>

#define PATHS_PER_SECOND 2e9 /* An H100 on the Cornell box. */
#define LAUNCH_SECONDS 0.02

/* Cheap sky at the top, and a band of glass that is 80 times dearer. The mean is 1. */
static double row_cost(double height) {
    double ground = height > 0.6 && height < 0.7 ? 8 : 1;
    return (height < 0.4 ? 0.1 : ground) / 1.34;
}

bool __wrap_device_render_trace(device_render *render, const tile_work *work, launch_observer observe, void *context,
                                kiln_error *error);

bool __wrap_device_render_trace(device_render *render, const tile_work *work, launch_observer observe, void *context,
                                kiln_error *error) {
    (void)error;
    uint64_t row_paths = (uint64_t)render->frame.width * work->sample_count;
    double seconds = 0;
    for (uint32_t row = work->tile.first_row; row < work->tile.first_row + work->tile.row_count; row++) {
        seconds += row_cost((row + 0.5) / render->frame.height) * (double)row_paths / PATHS_PER_SECOND;
    }
    uint64_t paths = row_paths * work->tile.row_count;
    usec end = clock_steady();
    bool goes_on = true;
    for (uint64_t launches = (uint64_t)ceil(seconds / LAUNCH_SECONDS); goes_on && launches > 0; launches--) {
        launch_report launch = {paths / launches, 1e3 * seconds / (double)launches, launches == 1, 0};
        paths -= launch.paths;
        seconds -= launch.milliseconds / 1e3;
        end += (usec)(launch.milliseconds * USEC_PER_MS);
        struct timespec moment = usec_to_timespec(end);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &moment, NULL);
        goes_on = observe(context, &launch);
    }
    return true;
}
