#include "daemon/machine/device_list.h"

#include "daemon/children/child.h"
#include "daemon/children/roles.h"
#include "daemon/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LISTING_TIME_LIMIT (60 * USEC_PER_SECOND)
#define GPU_PREFIX "cuda:"

static bool check_room(const device_list *list, size_t more, kiln_error *error) {
    return list->count + more <= MOST_DEVICES ||
           error_set(error, ERROR_INVALID, "a daemon can use at most %d devices, Slurm's included", MOST_DEVICES);
}

/* `gpu` is NULL for the CPU. */
static bool add(device_list *list, const gpu_inventory *gpus, const device_info *gpu, kiln_error *error) {
    if (!check_room(list, 1, error)) {
        return false;
    }
    device_spec spec = {.name = "cpu", .kind = DEVICE_CPU};
    if (gpu) {
        spec.kind = DEVICE_CUDA;
        memcpy(spec.uuid, gpu->uuid, sizeof spec.uuid);
        (void)snprintf(spec.name, sizeof spec.name, GPU_PREFIX "%d", (int)(gpu - gpus->items));
    }
    unsigned workers = 1;
    for (size_t i = 0; i < list->count; i++) {
        workers += list->items[i].kind == spec.kind && strcmp(list->items[i].uuid, spec.uuid) == 0;
    }
    if (workers > 1) {
        size_t length = strlen(spec.name);
        (void)snprintf(spec.name + length, sizeof spec.name - length, ".%u", workers);
    }
    list->items[list->count++] = spec;
    return true;
}

static bool add_named(device_list *list, const gpu_inventory *gpus, const char *name, int length, kiln_error *error) {
    if (length == 3 && strncmp(name, "cpu", 3) == 0) {
        return add(list, gpus, NULL, error);
    }
    const int prefix = sizeof GPU_PREFIX - 1;
    if (length <= prefix || strncmp(name, GPU_PREFIX, prefix) != 0 ||
        (int)strspn(name + prefix, "0123456789") != length - prefix) {
        return error_set(error, ERROR_INVALID, "\"%.*s\" is not a device; write cpu, or cuda:0, cuda:1 and so on",
                         length, name);
    }
    unsigned long index = strtoul(name + prefix, NULL, 10);
    if (gpus->count == 0) {
        return error_set(error, ERROR_INVALID, "there is no device %.*s: %s", length, name, gpus->why_none);
    }
    if (index >= gpus->count) {
        return error_set(error, ERROR_INVALID, "there is no device %.*s; the last GPU is cuda:%zu", length, name,
                         gpus->count - 1);
    }
    return *gpus->items[index].uuid ? add(list, gpus, &gpus->items[index], error)
                                    : error_set(error, ERROR_INVALID, "%.*s does not answer", length, name);
}

bool device_list_parse(const char *names, const gpu_inventory *gpus, device_list *out, kiln_error *error) {
    out->count = 0;
    bool ok = true;
    if (!names) {
        for (size_t i = 0; ok && i < gpus->count; i++) {
            if (*gpus->items[i].uuid) {
                ok = add(out, gpus, &gpus->items[i], error);
            } else {
                log_line(LEVEL_WARNING, GPU_PREFIX "%zu does not answer, and is left out", i);
            }
        }
        return out->count ? ok : add(out, gpus, NULL, error);
    }
    for (const char *at = names + strspn(names, ", "); ok && *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ", ");
        ok = add_named(out, gpus, at, (int)length, error);
        at += length;
    }
    return ok && (out->count || error_set(error, ERROR_INVALID, "the list of devices is empty; try cpu or cuda:0"));
}

static size_t list_gpus(device_info *gpus, kiln_error *why_none) {
    child lister = {0};
    if (!child_start(&lister, (const char *[]){"kilnd", "gpus", NULL}, NULL, why_none)) {
        return 0;
    }
    error_set(why_none, ERROR_DEVICE, "the GPU driver crashed or did not answer");
    usec deadline = clock_steady() + LISTING_TIME_LIMIT;
    size_t count = 0;
    message report = {.kind = REPORT_DEVICE};
    while (report.kind == REPORT_DEVICE && child_wait(&lister, deadline)) {
        if (child_receive(&lister, &report) && report.kind == REPORT_DEVICE && count < MOST_GPUS) {
            gpus[count++] = report.device;
        }
    }
    if (report.kind == REPORT_FAILED) {
        *why_none = report.error;
    }
    child_finish(&lister, deadline);
    return count;
}

static bool find_local(const char *names, device_list *out, kiln_error *error) {
    device_info found[MOST_GPUS];
    kiln_error why_none = {0};
    gpu_inventory gpus = {.items = found, .why_none = why_none.message};
    if (!names || strstr(names, GPU_PREFIX)) {
        gpus.count = list_gpus(found, &why_none);
    }
    if (!names && gpus.count == 0) {
        log_line(LEVEL_WARNING, "rendering on the CPU: %s", why_none.message);
    }
    return device_list_parse(names, &gpus, out, error);
}

bool device_list_find(const engine_settings *values, device_list *out, kiln_error *error) {
    const slurm_settings *pool = &values->slurm;
    bool has_local = strcasecmp(values->devices, "none") != 0;
    out->count = 0;
    if (!has_local && !pool->workers) {
        return error_set(error, ERROR_INVALID, "devices can be none only with slurm_workers");
    }
    if ((has_local && !find_local(*values->devices ? values->devices : NULL, out, error)) ||
        !check_room(out, pool->workers, error)) {
        return false;
    }
    for (uint32_t number = 1; number <= pool->workers; number++) {
        device_spec *spec = &out->items[out->count++];
        *spec = (device_spec){.kind = pool->uses_cpu ? DEVICE_CPU : DEVICE_CUDA, .is_remote = true};
        (void)snprintf(spec->name, sizeof spec->name, "slurm.%u", number);
    }
    return true;
}
