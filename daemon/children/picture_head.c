#include "daemon/children/picture_head.h"

#include "core/base/integers.h"
#include "core/device/results.h"
#include "daemon/children/stored_results.h"
#include "daemon/store/folder.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define SENT_BYTES_PER_SECOND 2.7e9 /* Into the file, and on to a caller on the same machine. */
#define STOP_SECONDS 4e-4           /* A launch ends on an emptying device, which then waits for a download. */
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

/* Each part takes as long to trace as the one before takes to send, so the caller waits only for the last. */
row_stops picture_head_stops(const begin_order *order, step_span lease) {
    const render_settings *render = &order->view.render;
    double paths = (double)(lease.end - lease.begin) * render->width;
    double sending = (double)file_bytes(render) / SENT_BYTES_PER_SECOND;
    double ratio = order->paths_per_second > 0 ? sending * order->paths_per_second / paths : RATIO_AT_UNKNOWN_SPEED;
    ratio = fmax(LEAST_RATIO, fmin(ratio, MOST_RATIO));
    row_stops stops = {.count = has_head(order)};
    while (stops.count && stops.count < MOST_ROW_STOPS &&
           seconds_lost(stops.count + 1, ratio, sending) < seconds_lost(stops.count, ratio, sending)) {
        stops.count++;
    }
    for (size_t i = 0; i < stops.count; i++) {
        stops.rows[i] = (uint32_t)(share_of(i + 1, stops.count + 1, ratio) * render->height);
    }
    return stops;
}

/* ---- On the writers' threads ---- */

/* Someone may still be reading that of an earlier attempt. */
static bool create_npy(picture_head *self) {
    file_draft *draft = &self->npy.draft;
    const byte_sink sink = sink_of_draft(draft);
    memcpy(draft->path, path_of_head(self->job->root, &self->job->order.target.job).text, sizeof draft->path);
    unlink(draft->path);
    draft->fd = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return draft->fd >= 0 ? picture_begin_npy(&self->image, &sink, &self->npy.failure)
                          : error_from_errno(&self->npy.failure, "cannot create a file");
}

static void write_npy(void *context) {
    picture_head *self = context;
    const uint8_t *pixels = self->image.pixels;
    size_t total = picture_bytes(&self->image), row_bytes = total / self->image.height;
    stored_results_drop_made(self->job->root, &self->job->order.target.job);
    if (!create_npy(self)) {
        return;
    }
    for (size_t done = 0; done < total && row_gate_await(&self->gate, (uint32_t)(done / row_bytes) + 1);) {
        size_t size =
            lesser(self->gate.rows * row_bytes - done, STRETCH_BYTES - (NPY_HEADER_BYTES + done) % STRETCH_BYTES);
        if (!file_draft_write(&self->npy.draft, pixels + done, size, &self->npy.failure)) {
            return;
        }
        done += size;
        seat_report(self->job,
                    (message){.kind = REPORT_HEAD, .head = {NPY_HEADER_BYTES + done, NPY_HEADER_BYTES + total}});
    }
}

static file_path path_of(const picture_head *self, result_key key) {
    return path_of_result(self->job->root, &self->job->order.target.job, key);
}

static void write_png(void *context) {
    picture_head *self = context;
    const byte_sink sink = sink_of_draft(&self->png.draft);
    if (file_draft_open(&self->png.draft, path_of(self, RESULT_PNG).text, &self->png.failure)) {
        (void)picture_follow_with_png(&self->image, &self->gate, &self->job->order.view.render, &sink,
                                      &self->png.failure);
    }
}

/* ---- On the seat's thread ---- */

static bool take_rows(picture_head *self, device_render *render, uint32_t end, picture *out, kiln_error *error) {
    if (!device_render_resolve_rows(render, (film_tile){self->gate.rows, end - self->gate.rows}, out, error)) {
        return false;
    }
    row_gate_advance(&self->gate, end);
    return true;
}

void picture_head_extend(picture_head *self, const seat_job *job, device_render *render, uint32_t rows) {
    if (rows == self->gate.rows) {
        return;
    }
    bool is_new = !self->job;
    if (is_new) {
        *self = (picture_head){.job = job, .gate = ROW_GATE, .npy.draft.fd = -1, .png.draft.fd = -1};
    }
    picture same;
    kiln_error error = {0};
    bool ok = take_rows(self, render, rows, is_new ? &self->image : &same, &error);
    if (ok && is_new) {
        ok = background_try(&self->npy.writer, write_npy, self) &&
             (!job->order.target.with_png || background_try(&self->png.writer, write_png, self));
    }
    if (!ok) {
        seat_exit_if_broken(job, &error);
        picture_head_close(self);
    }
}

static bool await_file(head_file *file, kiln_error *error) {
    background_await(&file->writer);
    if (file->failure.code) {
        *error = file->failure;
    }
    return !file->failure.code;
}

bool picture_head_finish(picture_head *self, device_render *render, kiln_error *error) {
    picture same;
    return take_rows(self, render, self->image.height, &same, error) && await_file(&self->npy, error) &&
           await_file(&self->png, error) &&
           (!self->job->order.target.with_png ||
            file_draft_commit(&self->png.draft, path_of(self, RESULT_PNG).text, false, error)) &&
           file_draft_commit(&self->npy.draft, path_of(self, RESULT_NPY).text, false, error);
}

void picture_head_close(picture_head *self) {
    if (!self->job) {
        return;
    }
    row_gate_abandon(&self->gate);
    background_await(&self->npy.writer);
    background_await(&self->png.writer);
    file_draft_discard(&self->npy.draft);
    file_draft_discard(&self->png.draft);
    *self = (picture_head){0};
}
