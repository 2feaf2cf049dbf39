#include "daemon/children/picture_head.h"

#include "core/base/integers.h"
#include "core/device/results.h"
#include "daemon/children/stored_results.h"
#include "daemon/store/folder.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define SENT_BYTES_PER_SECOND 3e9 /* To a caller on the same machine. */
#define STOP_SECONDS 4e-4         /* A launch ends on an emptying device, which then waits for a download. */
/* Of a part's rows to those of the part before. Rows differ in cost, so no part is very small. */
#define LEAST_RATIO 0.06
#define MOST_RATIO 2.5
#define RATIO_AT_UNKNOWN_SPEED 0.18

enum {
    LEAST_FILE_BYTES = 2 << 20,
    STRETCH_BYTES = 256 << 10, /* The sender is one of these behind the writer. */
};

static uint64_t file_bytes(const render_settings *render) {
    const picture shape = results_shape(render, PASS_COLOR);
    return results_file_bytes(&shape, PASS_COLOR, FORMAT_NPY);
}

/* What the first `count` of so many parts have of the rows. */
static double share_of(size_t count, size_t parts, double ratio) {
    double own = 0, all = 0;
    for (size_t i = 0; i < parts; i++) {
        all += pow(ratio, (double)i);
        own = i < count ? all : own;
    }
    return own / all;
}

static double seconds_lost(size_t stops, double ratio, double sending) {
    return (double)stops * STOP_SECONDS + (1 - share_of(stops, stops + 1, ratio)) * sending;
}

static bool has_head(const begin_order *order) {
    const render_settings *render = &order->view.render;
    return !order->target.durable && !order->berth && !render->denoise && !render_stops_early(render) &&
           passes_have(render_passes(render), PASS_COLOR) &&
           result_source(render, 0, PASS_COLOR).format == FORMAT_NPY && file_bytes(render) >= LEAST_FILE_BYTES;
}

/* Each part takes as long to trace as the one before takes to send, so the caller waits only for the last. One who
 * wants the PNG waits for that instead, while the last part is written. */
row_stops picture_head_stops(const begin_order *order, step_span lease) {
    const render_settings *render = &order->view.render;
    double paths = (double)(lease.end - lease.begin) * render->width;
    double sending = (double)file_bytes(render) / SENT_BYTES_PER_SECOND;
    double ratio = order->paths_per_second > 0 ? sending * order->paths_per_second / paths : RATIO_AT_UNKNOWN_SPEED;
    ratio = fmax(LEAST_RATIO, fmin(ratio, MOST_RATIO));
    row_stops stops = {.count = has_head(order)};
    while (stops.count && stops.count < MOST_ROW_STOPS && !order->target.with_png &&
           seconds_lost(stops.count + 1, ratio, sending) < seconds_lost(stops.count, ratio, sending)) {
        stops.count++;
    }
    for (size_t i = 0; i < stops.count; i++) {
        stops.rows[i] = (uint32_t)(share_of(i + 1, stops.count + 1, ratio) * render->height);
    }
    return stops;
}

/* Someone may still be reading that of an earlier attempt. */
static bool create_file(picture_head *self) {
    const picture shape = results_shape(&self->job->order.view.render, PASS_COLOR);
    const byte_sink sink = sink_of_draft(&self->draft);
    memcpy(self->draft.path, path_of_head(self->job->root, &self->job->order.target.job).text, sizeof self->draft.path);
    unlink(self->draft.path);
    self->draft.fd = open(self->draft.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    self->bytes = NPY_HEADER_BYTES;
    return self->draft.fd >= 0 ? picture_begin_npy(&shape, &sink, &self->failure)
                               : error_from_errno(&self->failure, "cannot create a file");
}

static void write_pending(void *context) {
    picture_head *self = context;
    if (!self->bytes && !create_file(self)) {
        return;
    }
    for (size_t done = 0, size = 0; done < self->pending.size; done += size) {
        size = lesser(self->pending.size - done, STRETCH_BYTES - self->bytes % STRETCH_BYTES);
        if (!file_draft_write(&self->draft, self->pending.data + done, size, &self->failure)) {
            return;
        }
        self->bytes += size;
        seat_report(self->job,
                    (message){.kind = REPORT_HEAD, .head = {self->bytes, file_bytes(&self->job->order.view.render)}});
    }
}

void picture_head_extend(picture_head *self, const seat_job *job, device_render *render, uint32_t rows) {
    if (rows == self->rows) {
        return;
    }
    if (!self->job) {
        *self = (picture_head){.job = job, .draft.fd = -1};
    }
    picture part;
    if (!picture_head_await(self) ||
        !device_render_resolve_rows(render, (film_tile){self->rows, rows - self->rows}, &part, &self->failure)) {
        seat_exit_if_broken(job, &self->failure);
        return;
    }
    self->rows = rows;
    self->pending = (byte_span){part.pixels, picture_bytes(&part)};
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
