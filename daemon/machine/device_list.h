/* Which devices the daemon runs workers on. */
#pragma once

#include "core/device/device.h"
#include "daemon/config/settings.h"
#include "daemon/device_mask.h"

typedef struct {
    char name[24]; /* Unique: "cuda:0", and "cuda:0.2" for its second worker. */
    device_kind kind;
    bool is_remote; /* A place for one of Slurm's workers: "slurm.1" and so on. */
    char uuid[sizeof(device_info){0}.uuid];
} device_spec;

typedef struct {
    device_spec items[MOST_DEVICES];
    size_t count;
} device_list;

typedef struct {
    const device_info *items;
    size_t count;
    const char *why_none;
} gpu_inventory;

/* `names` have commas between them. NULL means every GPU, or else the CPU. */
bool device_list_parse(const char *names, const gpu_inventory *gpus, device_list *out, kiln_error *error);
/* The same for this machine's GPUs, and then any pool. It asks a child for them, because the daemon never touches CUDA.
 */
bool device_list_find(const engine_settings *values, device_list *out, kiln_error *error);
