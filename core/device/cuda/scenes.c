#include "core/device/cuda/scenes.h"

#include "core/accel/bvh_file.h"
#include "core/device/cuda/status.h"

#include <stdio.h>
#include <uuid/uuid.h>

#define KEPT_FREE_BYTES (512ull << 20) /* The most that CUDA's pool holds on to, counting what is in use. */

static bool describe_gpu(int index, device_info *info, kiln_error *error) {
    struct cudaDeviceProp properties;
    if (!cuda_check(cudaGetDeviceProperties(&properties, index), "query the GPU", error)) {
        return false;
    }
    *info = (device_info){.uuid = "GPU-", .memory_bytes = properties.totalGlobalMem};
    (void)snprintf(info->model, sizeof info->model, "%.127s", properties.name);
    uuid_unparse_lower((const unsigned char *)properties.uuid.bytes, info->uuid + strlen(info->uuid));
    return true;
}

size_t device_list_gpus(device_info *out, size_t capacity, kiln_error *why_none) {
    int count = 0;
    int driver_version = 0;
    if (cudaDriverGetVersion(&driver_version) == cudaSuccess && driver_version == 0) {
        error_set(why_none, ERROR_DEVICE, "there is no NVIDIA driver");
        return 0;
    }
    cuda_check(cudaGetDeviceCount(&count), "list the GPUs", why_none);
    size_t listed = 0;
    bool any_answers = false;
    for (; listed < (size_t)count && listed < capacity; listed++) {
        out[listed] = (device_info){0};
        any_answers |= describe_gpu((int)listed, &out[listed], why_none);
    }
    return any_answers ? listed : 0;
}

static bool cuda_open(device *target, device_info *info, kiln_error *error) {
    cudaMemPool_t pool = NULL;
    uint64_t kept = KEPT_FREE_BYTES;
    cuda_device *self = (cuda_device *)target;
    const size_t table_bytes = TABLE_ROWS * sizeof *self->numbers;
    cudaError_t status = cudaSetDevice(0);
    status = status ? status : channel_pool_open(&self->channels);
    status = status ? status : cudaMalloc((void **)&self->numbers, table_bytes);
    status = status ? status : cuda_copy_now(self->numbers, number_table(), table_bytes, cudaStreamPerThread);
    status = status ? status : cudaDeviceGetDefaultMemPool(&pool, 0);
    status = status ? status : cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
    return cuda_check(status, "open the GPU", error) && describe_gpu(0, info, error);
}

static void cuda_close(device *target) {
    channel_pool_free(&((cuda_device *)target)->channels);
    (void)cudaFree(((cuda_device *)target)->numbers);
}

/* If the device has failed, the next call that can say so does. */
static uint64_t cuda_free_bytes(void) {
    size_t free_bytes = 0;
    size_t total = 0;
    cudaMemPool_t pool = NULL;
    uint64_t pooled = 0;
    uint64_t used = 0;
    cudaError_t status = cudaMemGetInfo(&free_bytes, &total);
    status = status ? status : cudaDeviceGetDefaultMemPool(&pool, 0);
    status = status ? status : cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &pooled);
    status = status ? status : cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used);
    return status ? UINT64_MAX : free_bytes + (pooled > used ? pooled - used : 0);
}

static bool cuda_allocate(void *scene, int array, size_t bytes, kiln_error *error) {
    byte_span *span = &((device_scene *)scene)->arrays[array];
    cuda_release(span->data, cudaStreamPerThread);
    void *memory = NULL;
    cudaError_t status = bytes ? cudaMallocAsync(&memory, bytes, cudaStreamPerThread) : cudaSuccess;
    *span = status ? (byte_span){0} : (byte_span){memory, bytes};
    return cuda_check(status, "load the scene", error);
}

static bool cuda_write(void *scene, int array, size_t offset, byte_span source, kiln_error *error) {
    uint8_t *place = (uint8_t *)((device_scene *)scene)->arrays[array].data + offset;
    return cuda_check(cuda_copy_now(place, source.data, source.size, cudaStreamPerThread), "load the scene", error);
}

/* A GPU builds nothing from a prototype. */
static void cuda_forget(void *scene, size_t first, size_t end) {
    (void)scene;
    (void)first;
    (void)end;
}

static bool cuda_commit(device_scene *scene, kiln_error *error) {
    ((cuda_scene *)scene)->nodes = scene->arrays[STAGE_NODES];
    return cuda_check(cudaStreamSynchronize(cudaStreamPerThread), "load the scene", error);
}

static bool cuda_open_scene(device_scene *scene, const char *bvh_path, kiln_error *error) {
    byte_span bvh_file = {0};
    byte_span bvh[BVH_SECTION_COUNT];
    if (!bvh_file_map(bvh_path, &bvh_file, bvh, error)) {
        return false;
    }
    byte_span sources[SECTION_COUNT];
    memcpy(sources, scene->file.sections, sizeof sources);
    sources[SECTION_PRIMITIVES] = bvh[BVH_SECTION_PRIMITIVES];
    sources[STAGE_NODES] = bvh[BVH_SECTION_NODES];
    bool ok = true;
    for (int i = 0; ok && i < STAGE_ARRAY_COUNT; i++) {
        ok = !sources[i].size ||
             (cuda_allocate(scene, i, sources[i].size, error) && cuda_write(scene, i, 0, sources[i], error));
    }
    ok = ok && cuda_commit(scene, error);
    file_unmap(&bvh_file);
    scene->view = scene_file_view(&scene->file, scene->arrays);
    return ok;
}

static void cuda_close_scene(device_scene *scene) {
    for (int i = 0; i < STAGE_ARRAY_COUNT; i++) {
        cuda_release(scene->arrays[i].data, cudaStreamPerThread);
    }
    (void)cudaStreamSynchronize(cudaStreamPerThread);
}

const device_backend *cuda_backend(kiln_error *why_none) {
    (void)why_none;
    static const device_backend backend = {
        .device_size = sizeof(cuda_device),
        .scene_size = sizeof(cuda_scene),
        .open = cuda_open,
        .close = cuda_close,
        .free_bytes = cuda_free_bytes,
        .open_scene = cuda_open_scene,
        .close_scene = cuda_close_scene,
        .allocate = cuda_allocate,
        .write = cuda_write,
        .forget = cuda_forget,
        .commit = cuda_commit,
        .wants_bvh = true,
        .rendering = &CUDA_RENDERING,
        .formulas = &CUDA_FORMULAS,
    };
    return &backend;
}
