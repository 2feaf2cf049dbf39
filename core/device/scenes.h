/* Devices, and the scenes that they hold. device.h has the rules on threads and lifetimes. */
#pragma once

#include "core/scene/document.h"

typedef enum {
    DEVICE_CPU,
    DEVICE_CUDA,
    DEVICE_KIND_COUNT,
} device_kind;

typedef struct {
    char model[128];
    char uuid[48]; /* As CUDA_VISIBLE_DEVICES takes it; empty for the CPU. */
    uint64_t memory_bytes;
} device_info;

/* Lists the visible GPUs in CUDA's order. One that does not answer keeps its place, and has no UUID. With none that
 * answers, as without a driver or a CUDA build, the list is empty and `why_none` says why. */
size_t device_list_gpus(device_info *out, size_t capacity, kiln_error *why_none);

typedef struct device device;
typedef struct device_scene device_scene;

/* The memory that a scene takes on a device of this kind. It touches no device. */
bool device_measure_scene(device_kind kind, const char *scene_path, const char *bvh_path, uint64_t *bytes,
                          kiln_error *error);

/* DEVICE_CUDA is the first visible GPU. DEVICE_CPU has parallel_core_count threads. */
device *device_open(device_kind kind, device_info *info, kiln_error *error);
void device_close(device *target);
/* What neither this process nor another program is using. */
uint64_t device_free_bytes(device *target);

/* `bvh_path` is read for DEVICE_CUDA only. A missing file is ERROR_NOT_FOUND, and so is one that is cut short or of
 * another version: both can be built again. */
device_scene *device_scene_load(device *target, const char *scene_path, const char *bvh_path, kiln_error *error);
/* For a batch that changes its scene, from the folder that stock_import filled. It keeps what frames have used, within
 * `most_bytes` unless one frame needs more. It has no frame yet, and belongs to one thread at a time. */
device_scene *device_scene_open_stock(device *target, const char *folder, uint64_t most_bytes, kiln_error *error);
/* Makes it the scene of a frame from document_frame, of any batch with the stock's document_scene_digest. No render of
 * it may be tracing. A damaged stock is ERROR_NOT_FOUND. After a failure it has no frame. */
bool device_scene_set_frame(device_scene *scene, const job_document *frame, kiln_error *error);
float device_scene_film_unit(const device_scene *scene);
void device_scene_free(device_scene *scene);
