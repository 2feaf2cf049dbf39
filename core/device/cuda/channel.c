#include "core/device/cuda/channel.h"

#include "core/device/cuda/status.h"

#include <stdlib.h>

enum {
    LAUNCH_BUDGET_NS = 5000000,
    MOST_IDLE_STAGING_BYTES = 128 << 20,
};

static void free_staging(cuda_channel *channel) {
    (void)cudaFreeHost(channel->staging);
    channel->staging = NULL;
    channel->staging_bytes = 0;
}

static void channel_free(cuda_channel *channel) {
    free_staging(channel);
    (void)cudaFreeHost(channel->records);
    (void)cudaFree(channel->counters);
    for (int i = 0; i < LAUNCHES_IN_FLIGHT && channel->ended[i]; i++) {
        (void)cudaEventDestroy(channel->ended[i]);
    }
    if (channel->stream) {
        (void)cudaStreamDestroy(channel->stream);
    }
    free(channel);
}

static cudaError_t channel_open(cuda_channel *channel) {
    cudaError_t status = cudaStreamCreateWithFlags(&channel->stream, cudaStreamNonBlocking);
    for (int i = 0; !status && i < LAUNCHES_IN_FLIGHT; i++) {
        status = cudaEventCreateWithFlags(&channel->ended[i], cudaEventBlockingSync | cudaEventDisableTiming);
    }
    status = status ? status : cudaMalloc((void **)&channel->counters, sizeof *channel->counters);
    return status ? status : cudaMallocHost((void **)&channel->records, LAUNCHES_IN_FLIGHT * sizeof *channel->records);
}

cudaError_t channel_pool_open(channel_pool *pool) {
    *pool = (channel_pool){.lock = PTHREAD_MUTEX_INITIALIZER};
    cudaError_t status = cudaMalloc((void **)&pool->device_ticket, sizeof *pool->device_ticket);
    return status ? status : cuda_copy_now(pool->device_ticket, &(uint32_t){0}, sizeof(uint32_t), cudaStreamPerThread);
}

cuda_channel *channel_take(channel_pool *pool, kiln_error *error) {
    pthread_mutex_lock(&pool->lock);
    cuda_channel *channel = pool->idle;
    pool->idle = channel ? channel->next_idle : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (channel) {
        return channel;
    }
    channel = calloc(1, sizeof *channel);
    if (!channel) {
        error_no_memory(error);
    } else if (!cuda_check(channel_open(channel), "create a stream", error)) {
        channel_free(channel);
        channel = NULL;
    } else {
        channel->pool = pool;
    }
    return channel;
}

void channel_give_back(channel_pool *pool, cuda_channel *channel) {
    if (!channel) {
        return;
    }
    (void)cudaStreamSynchronize(channel->stream);
    if (channel->staging_bytes > MOST_IDLE_STAGING_BYTES) {
        free_staging(channel);
    }
    pthread_mutex_lock(&pool->lock);
    channel->next_idle = pool->idle;
    pool->idle = channel;
    pthread_mutex_unlock(&pool->lock);
}

void channel_pool_free(channel_pool *pool) {
    while (pool->idle) {
        cuda_channel *channel = pool->idle;
        pool->idle = channel->next_idle;
        channel_free(channel);
    }
    (void)cudaFree(pool->device_ticket);
}

static cudaError_t queue_launch(cuda_channel *channel, work_launcher launch, void *work, uint64_t number) {
    size_t slot = number % LAUNCHES_IN_FLIGHT;
    cudaStream_t stream = channel->stream;
    launch_record *record = &channel->counters->launches[slot];
    launch_terms terms = {.resumes = number > 0,
                          .budget_ns = LAUNCH_BUDGET_NS,
                          .ticket = channel->pool->ticket,
                          .newest_ticket = channel->pool->device_ticket,
                          .next_item = &channel->counters->next_item,
                          .record = record};
    cudaError_t status = number ? cudaMemsetAsync(record, 0, sizeof *record, stream)
                                : cudaMemsetAsync(channel->counters, 0, sizeof *channel->counters, stream);
    status = status ? status : launch(work, &terms, stream);
    status = status ? status
                    : cudaMemcpyAsync(&channel->records[slot], record, sizeof *record, cudaMemcpyDeviceToHost, stream);
    return status ? status : cudaEventRecord(channel->ended[slot], stream);
}

/* The next launch is queued before the last is known to have left work for it. If it did not, the next ends at once,
 * and nobody waits for it. */
cudaError_t channel_work(cuda_channel *channel, work_launcher launch, void *work, launch_observer observe,
                         void *context, bool *wanted) {
    /* On another stream, because this one may be waiting for the very launches that the ticket ends. */
    channel_pool *pool = channel->pool;
    pool->ticket++;
    cudaError_t status = cudaMemcpyAsync(pool->device_ticket, (void *)&pool->ticket, sizeof pool->ticket,
                                         cudaMemcpyHostToDevice, cudaStreamPerThread);
    status = status ? status : queue_launch(channel, launch, work, 0);
    bool unfinished = true;
    for (uint64_t number = 0; !status && unfinished && *wanted; number++) {
        size_t slot = number % LAUNCHES_IN_FLIGHT;
        status = queue_launch(channel, launch, work, number + 1);
        status = status ? status : cudaEventSynchronize(channel->ended[slot]);
        if (!status) {
            launch_record record = channel->records[slot];
            unfinished = record.warps_paused > 0;
            *wanted =
                observe(context, &(launch_report){record.paths_begun, (double)(record.ended_ns - record.began_ns) / 1e6,
                                                  !unfinished, 0});
        }
    }
    return status;
}

typedef struct {
    path_batch *batch;
    const trace_grid *grid;
} trace_work;

static cudaError_t launch_trace(void *work, const launch_terms *terms, cudaStream_t stream) {
    const trace_work *trace = work;
    trace->batch->terms = *terms;
    return kernels_trace(trace->batch, trace->grid, stream);
}

bool channel_trace(cuda_channel *channel, path_batch *batch, const trace_grid *grid, launch_observer observe,
                   void *context, bool *wanted, kiln_error *error) {
    return cuda_check(channel_work(channel, launch_trace, &(trace_work){batch, grid}, observe, context, wanted),
                      "trace paths", error);
}

const void *channel_download(cuda_channel *channel, const void *source, size_t bytes, byte_range part,
                             kiln_error *error) {
    if (bytes > channel->staging_bytes) {
        free_staging(channel);
        if (!cuda_check(cudaMallocHost(&channel->staging, bytes), "pin memory for the picture", error)) {
            channel->staging = NULL;
            return NULL;
        }
        channel->staging_bytes = bytes;
    }
    cudaError_t status = cuda_copy_now((uint8_t *)channel->staging + part.begin, (const uint8_t *)source + part.begin,
                                       part.end - part.begin, channel->stream);
    return cuda_check(status, "read the film", error) ? channel->staging : NULL;
}
