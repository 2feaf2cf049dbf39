#include "core/device/cpu/scenes.h"

#include "core/base/parallel.h"
#include "core/device/cpu/builds.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    device base;
    RTCDevice embree;
} cpu_device;

static bool cpu_open(device *target, device_info *info, kiln_error *error) {
    *info = (device_info){.memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE)};
    (void)snprintf(info->model, sizeof info->model, "%s", BEST_BUILD(MODEL));
    ((cpu_device *)target)->embree = embree_open(parallel_core_count(), error);
    return ((cpu_device *)target)->embree != NULL;
}

static void cpu_close(device *target) {
    if (((cpu_device *)target)->embree) {
        rtcReleaseDevice(((cpu_device *)target)->embree);
    }
}

/* The kernel's own estimate, which counts the caches that it would give up. */
static uint64_t cpu_free_bytes(void) {
    static const char key[] = "MemAvailable:";
    uint64_t bytes = UINT64_MAX;
    FILE *table = fopen("/proc/meminfo", "re");
    for (char line[128]; table && bytes == UINT64_MAX && fgets(line, sizeof line, table);) {
        if (strncmp(line, key, sizeof key - 1) == 0) {
            bytes = strtoull(line + sizeof key - 1, NULL, 10) << 10;
        }
    }
    if (table) {
        (void)fclose(table);
    }
    return bytes;
}

static bool cpu_open_scene(device_scene *scene, const char *bvh_path, kiln_error *error) {
    (void)bvh_path;
    const scene_file *file = &scene->file;
    scene->view = scene_file_view(file, file->sections);
    ((cpu_scene *)scene)->world = rays_build(((cpu_device *)scene->owner)->embree, file, error);
    return ((cpu_scene *)scene)->world != NULL;
}

static void cpu_close_scene(device_scene *scene) {
    rays_free(((cpu_scene *)scene)->world);
    for (int i = 0; i < STAGE_ARRAY_COUNT; i++) {
        free((void *)scene->arrays[i].data);
    }
}

static bool cpu_allocate(void *scene, int array, size_t bytes, kiln_error *error) {
    byte_span *span = &((device_scene *)scene)->arrays[array];
    free((void *)span->data);
    *span = (byte_span){bytes ? malloc(bytes) : NULL, bytes};
    return span->data || !bytes || error_no_memory(error);
}

static bool cpu_write(void *scene, int array, size_t offset, byte_span source, kiln_error *error) {
    (void)error;
    memcpy((uint8_t *)((device_scene *)scene)->arrays[array].data + offset, source.data, source.size);
    return true;
}

static void cpu_forget(void *scene, size_t first, size_t end) {
    if (((cpu_scene *)scene)->world) {
        rays_forget(((cpu_scene *)scene)->world, first, end);
    }
}

static bool cpu_commit(device_scene *scene, kiln_error *error) {
    cpu_scene *self = (cpu_scene *)scene;
    self->world = self->world ? self->world : rays_open(error);
    return self->world &&
           rays_complete(self->world, ((cpu_device *)scene->owner)->embree, &scene->file, &scene->view, error);
}

const device_backend CPU_BACKEND = {
    .device_size = sizeof(cpu_device),
    .scene_size = sizeof(cpu_scene),
    .open = cpu_open,
    .close = cpu_close,
    .free_bytes = cpu_free_bytes,
    .open_scene = cpu_open_scene,
    .close_scene = cpu_close_scene,
    .allocate = cpu_allocate,
    .write = cpu_write,
    .forget = cpu_forget,
    .commit = cpu_commit,
    .rendering = &CPU_RENDERING,
    .formulas = &CPU_FORMULAS,
};
