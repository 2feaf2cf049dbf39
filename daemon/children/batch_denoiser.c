#include "daemon/children/batch_denoiser.h"

#include "core/denoise/denoise.h"
#include "core/scene/frames.h"
#include "daemon/children/tracing.h"

static bool open_scene(batch_denoiser *self, kiln_error *error) {
    const begin_order *order = &self->job->order;
    const char *root = self->job->root;
    const wanted_scene wanted = tracing_wanted_scene(order);
    device_info info;
    return (self->batch || (self->batch = recipe_load(root, &order->source, error))) &&
           (self->cpu || (self->cpu = device_open(DEVICE_CPU, &info, error))) &&
           (self->scene || (self->scene = wanted_scene_load(&wanted, self->cpu, root, error)));
}

static bool denoise(batch_denoiser *self, shelved_frame *frame, kiln_error *error) {
    const job_document *document = open_scene(self, error) ? document_frame(self->batch, frame->number, error) : NULL;
    return document &&
           (!self->job->order.view.batch.changes_scene || device_scene_set_frame(self->scene, document, error)) &&
           denoise_frame(self->scene, &document->view, (float *)frame->results.pictures[PASS_COLOR].pixels, error);
}

bool batch_denoiser_run(void *context, shelved_frame *frame, kiln_error *error) {
    batch_denoiser *self = context;
    pthread_mutex_lock(&self->job->shop->denoising);
    bool ok = denoise(self, frame, error);
    pthread_mutex_unlock(&self->job->shop->denoising);
    return ok;
}

void batch_denoiser_free(batch_denoiser *self) {
    device_scene_free(self->scene);
    device_close(self->cpu);
    document_free(self->batch);
}
