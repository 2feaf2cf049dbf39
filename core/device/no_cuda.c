/* Takes the place of the folder cuda/ in a build without CUDA. */
#include "core/device/scene_backend.h"

const device_backend *cuda_backend(kiln_error *why_none) {
    error_set(why_none, ERROR_DEVICE, "this build has no CUDA; build it again with nvcc installed");
    return NULL;
}

size_t device_list_gpus(device_info *out, size_t capacity, kiln_error *why_none) {
    (void)out;
    (void)capacity;
    cuda_backend(why_none);
    return 0;
}
