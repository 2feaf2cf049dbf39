/* The kernel that ends a lesson. */
#include "core/device/cuda/for_each.cuh"
#include "core/device/cuda/kernels.h"

struct learn_slot {
    steering_view steering;
    float film_unit;

    __device__ void operator()(uint32_t slot) const {
        steering_learn(&steering, film_unit, slot);
    }
};

cudaError_t kernels_learn(const steering_view *steering, float film_unit, cudaStream_t stream) {
    return launch_for_each(steering->slot_mask + 1, learn_slot{*steering, film_unit}, stream);
}
