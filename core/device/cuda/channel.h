/* A CUDA stream, with what it takes to launch on it and to read results back. Pinning host memory takes milliseconds,
 * so a device keeps the channels of ended renders for later ones. */
#pragma once

#include "core/device/cuda/kernels.h"
#include "core/device/device.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    LAUNCHES_IN_FLIGHT = 2
};

typedef struct {
    uint32_t next_item;
    uint32_t listed; /* Unfinished pixels. */
    launch_record launches[LAUNCHES_IN_FLIGHT];
} batch_counters;

typedef struct cuda_channel {
    struct channel_pool *pool;
    struct cuda_channel *next_idle;
    cudaStream_t stream;
    cudaEvent_t ended[LAUNCHES_IN_FLIGHT];
    batch_counters *counters; /* On the device. */
    launch_record *records;   /* Pinned, one for each launch in flight. */
    void *staging;            /* Pinned. */
    size_t staging_bytes;
} cuda_channel;

/* Any thread may use it. */
typedef struct channel_pool {
    pthread_mutex_t lock;
    cuda_channel *idle;
    _Atomic uint32_t ticket; /* Counts batches, */
    uint32_t *device_ticket; /* as does this copy on the device. */
} channel_pool;

cudaError_t channel_pool_open(channel_pool *pool);
cuda_channel *channel_take(channel_pool *pool, kiln_error *error);
/* Waits for its stream. Takes NULL too. */
void channel_give_back(channel_pool *pool, cuda_channel *channel);
void channel_pool_free(channel_pool *pool);

/* Queues one launch of some work. */
typedef cudaError_t (*work_launcher)(void *work, const launch_terms *terms, cudaStream_t stream);

/* Launches until the work is finished, or `observe` has cleared `wanted`. Launches that other channels have queued by
 * then end early. */
cudaError_t channel_work(cuda_channel *channel, work_launcher launch, void *work, launch_observer observe,
                         void *context, bool *wanted);
/* The same for a batch, whose `terms` it fills in. */
bool channel_trace(cuda_channel *channel, path_batch *batch, const trace_grid *grid, launch_observer observe,
                   void *context, bool *wanted, kiln_error *error);

/* Waits for the stream, and returns a copy of device memory, of which it copies only `part`. The rest is as the last
 * download left it, if that was no smaller. */
const void *channel_download(cuda_channel *channel, const void *source, size_t bytes, byte_range part,
                             kiln_error *error);
