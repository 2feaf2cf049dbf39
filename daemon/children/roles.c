#include "daemon/children/roles.h"

#include "core/base/parallel.h"
#include "daemon/children/nursery.h"
#include "daemon/children/parent.h"

#include <stdlib.h>
#include <string.h>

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
    } else if (argc == 3 && strcmp(argv[1], "converters") == 0) {
        *status = nursery_run() && parent_connect() ? converter_run(argv[2]) : 1;
    } else if (argc == 3 && strcmp(argv[1], "monitor") == 0) {
        *status = parent_connect() ? monitor_run(argv[2]) : 1;
    } else if (argc == 2 && strcmp(argv[1], "gpus") == 0) {
        *status = parent_connect() ? list_gpus() : 1;
    } else {
        return false;
    }
    return true;
}
