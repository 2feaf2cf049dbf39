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

static bool is_role(int argc, char **argv, const char *name, int argument_count) {
    return argc == argument_count + 2 && strcmp(argv[1], name) == 0;
}

bool role_run(int argc, char **argv, int *status) {
    if (is_role(argc, argv, "worker", 3) || is_role(argc, argv, "worker", 4)) {
        *status = parent_connect() ? run_worker(argc, argv) : 1;
    } else if (is_role(argc, argv, "relay", 2)) {
        *status = parent_connect() ? relay_run(argv[2], argv[3]) : 1;
    } else if (is_role(argc, argv, "sweeper", 1)) {
        *status = sweeper_run(argv[2]);
    } else if (is_role(argc, argv, "converter", 1)) {
        *status = parent_connect() ? converter_run(argv[2]) : 1;
    } else if (is_role(argc, argv, "converters", 1)) {
        *status = nursery_run() && parent_connect() ? converter_run(argv[2]) : 1;
    } else if (is_role(argc, argv, "monitor", 1)) {
        *status = parent_connect() ? monitor_run(argv[2]) : 1;
    } else if (is_role(argc, argv, "gpus", 0)) {
        *status = parent_connect() ? list_gpus() : 1;
    } else {
        return false;
    }
    return true;
}
