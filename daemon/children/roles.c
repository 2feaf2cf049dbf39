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

static int run_worker(int argc, char **argv) {
    device_kind kind = strcmp(argv[3], "cuda") == 0 ? DEVICE_CUDA : DEVICE_CPU;
    if (argc == 6) {
        return node_run(argv[2], kind, strtoll(argv[4], NULL, 10), strtoll(argv[5], NULL, 10));
    }
    parallel_limit_cores((unsigned)strtoul(argv[4], NULL, 10));
    return worker_run(argv[2], kind, 0);
}

bool role_run(int argc, char **argv, int *status) {
    if ((argc == 5 || argc == 6) && strcmp(argv[1], "worker") == 0) {
        *status = parent_connect() ? run_worker(argc, argv) : 1;
    } else if (argc == 4 && strcmp(argv[1], "relay") == 0) {
        *status = parent_connect() ? relay_run(argv[2], argv[3]) : 1;
    } else if (argc == 3 && strcmp(argv[1], "sweeper") == 0) {
        *status = sweeper_run(argv[2]);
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
