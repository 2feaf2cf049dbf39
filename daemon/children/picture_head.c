#include "daemon/children/picture_head.h"

#include "core/base/integers.h"
#include "core/device/results.h"
#include "daemon/children/stored_results.h"
#include "daemon/store/folder.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define SENT_BYTES_PER_SECOND 2e9 /* To a caller on the same machine. */
#define LEAST_SHARE 0.3
#define MOST_SHARE 0.85

enum {
    LEAST_FILE_BYTES = 2 << 20,
    STRETCH_BYTES = 1 << 20,
};

static uint64_t file_bytes(const render_settings *render) {
    const picture shape = results_shape(render, PASS_COLOR);
    return results_file_bytes(&shape, PASS_COLOR, FORMAT_NPY);
}

/* The rest should take as long to trace as the head takes to send. Each further part would cost a launch that ends on
 * an emptying device. */
static double head_share(const begin_order *order, step_span lease) {
    const render_settings *render = &order->view.render;
    if (order->paths_per_second == 0) {
        return MOST_SHARE;
    }
    double tracing = (double)(lease.end - lease.begin) * render->width / order->paths_per_second;
    double sending = (double)file_bytes(render) / SENT_BYTES_PER_SECOND;
    return fmax(LEAST_SHARE, fmin(tracing / (tracing + sending), MOST_SHARE));
}

uint32_t picture_head_rows(const begin_order *order, step_span lease) {
    const render_settings *render = &order->view.render;
    bool pays = !order->target.durable && !order->berth && !render->denoise && !render_stops_early(render) &&
                passes_have(render_passes(render), PASS_COLOR) &&
                result_source(render, 0, PASS_COLOR).format == FORMAT_NPY && file_bytes(render) >= LEAST_FILE_BYTES;
    return pays ? (uint32_t)(head_share(order, lease) * render->height) : 0;
}

static void write_pending(void *context) {
    picture_head *self = context;
    for (size_t done = 0, size = 0; done < self->pending.size; done += size) {
        size = lesser(self->pending.size - done, STRETCH_BYTES);
        if (!file_draft_write(&self->draft, self->pending.data + done, size, &self->failure)) {
            return;
        }
        self->bytes += size;
        seat_report(self->job,
                    (message){.kind = REPORT_HEAD, .head = {self->bytes, file_bytes(&self->job->order.view.render)}});
    }
}

/* Someone may still be reading that of an earlier attempt. */
static bool create_file(picture_head *self, const seat_job *job) {
    const picture shape = results_shape(&job->order.view.render, PASS_COLOR);
    const byte_sink sink = sink_of_draft(&self->draft);
    memcpy(self->draft.path, path_of_head(job->root, &job->order.target.job).text, sizeof self->draft.path);
    unlink(self->draft.path);
    self->draft.fd = open(self->draft.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    self->job = job;
    self->bytes = NPY_HEADER_BYTES;
    return self->draft.fd >= 0 && picture_begin_npy(&shape, &sink, &self->failure);
}

void picture_head_begin(picture_head *self, const seat_job *job, device_render *render, uint32_t rows) {
    picture head;
    if (!device_render_resolve_rows(render, (film_tile){0, rows}, &head, &self->failure) || !create_file(self, job)) {
        seat_exit_if_broken(job, &self->failure);
        picture_head_close(self);
        return;
    }
    self->rows = rows;
    self->pending = (byte_span){head.pixels, picture_bytes(&head)};
    background_start(&self->writer, write_pending, self);
}

bool picture_head_await(picture_head *self) {
    background_await(&self->writer);
    return self->job && !self->failure.code;
}

bool picture_head_finish(picture_head *self, device_render *render, kiln_error *error) {
    const char *root = self->job->root;
    const picture_target *target = &self->job->order.target;
    const render_settings *settings = &self->job->order.view.render;
    uint32_t first_row = target->with_png ? 0 : self->rows;
    picture image;
    if (!device_render_resolve_rows(render, (film_tile){first_row, settings->height - first_row}, &image, error)) {
        return false;
    }
    size_t size = file_bytes(settings) - self->bytes;
    self->pending = (byte_span){(const uint8_t *)image.pixels + picture_bytes(&image) - size, size};
    stored_results_drop_made(root, &target->job);
    if (target->with_png) {
        background_start(&self->writer, write_pending, self);
    } else {
        write_pending(self);
    }
    bool ok = stored_results_follow_npy(root, target, settings, &image, error);
    if (!picture_head_await(self)) {
        *error = self->failure;
        return false;
    }
    return ok && file_draft_commit(&self->draft, path_of_result(root, &target->job, RESULT_NPY).text, false, error);
}

void picture_head_close(picture_head *self) {
    background_await(&self->writer);
    if (self->job) {
        file_draft_discard(&self->draft);
    }
    *self = (picture_head){0};
}
