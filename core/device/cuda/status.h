/* CUDA's errors as ours, and the copy that waits. */
#pragma once

#include "core/base/error.h"

#include <cuda_runtime_api.h>

/* `doing` completes "cannot ...". Any failure but a lack of memory may have ruined the context. */
static inline bool cuda_check(cudaError_t status, const char *doing, kiln_error *error) {
    if (status == cudaErrorMemoryAllocation) {
        (void)cudaGetLastError(); /* It would stay the thread's last error, which CUB takes for its own. */
        return error_set(error, ERROR_NO_MEMORY, "cannot %s: there is not enough free memory for the GPU", doing);
    }
    return status == cudaSuccess || error_set(error, ERROR_DEVICE, "cannot %s: %s (CUDA error %d)", doing,
                                              cudaGetErrorString(status), (int)status);
}

/* On return the source is free again, and every stream sees the copy. cudaMemcpy promises only the first. */
static inline cudaError_t cuda_copy_now(void *to, const void *from, size_t bytes, cudaStream_t stream) {
    cudaError_t status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    return status ? status : cudaStreamSynchronize(stream);
}
