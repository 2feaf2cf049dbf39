#include "api/early_npy.h"

#include "api/await.h"
#include "api/handlers.h"
#include "api/reply.h"
#include "core/base/integers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 256 << 10
};

struct early_npy {
    exchange *call;
    job_id id;
    result_file file; /* With the size that it will have. */
    uint64_t ready;   /* What may be sent of it. */
    bool has_ended;   /* The job. */
};

static struct stat facts_of(result_file file) {
    struct stat facts = {0};
    fstat(file.fd, &facts);
    return facts;
}

/* A job that had to begin again has another file, which has the same bytes if it kept its model of device. */
static bool begins_alike(result_file a, result_file b, uint64_t size) {
    if (facts_of(a).st_ino == facts_of(b).st_ino) {
        return true;
    }
    uint8_t bytes[2][16 << 10];
    kiln_error ignored;
    bool alike = a.size == b.size;
    for (size_t piece = 0; alike && size; size -= piece) {
        piece = lesser(size, sizeof *bytes);
        alike = result_file_read(&a, bytes[0], piece, &ignored) && result_file_read(&b, bytes[1], piece, &ignored) &&
                memcmp(bytes[0], bytes[1], piece) == 0;
    }
    return alike;
}

static bool take_finished_file(early_npy *feed, uint64_t sent) {
    job_snapshot job;
    result_file finished;
    kiln_error error;
    feed->has_ended = true;
    if (!await_rendered(feed->call, &(job_request){.caller_waits = true}, feed->id.text, &job) ||
        job.state != JOB_DONE ||
        await_result(feed->call, feed->id.text, RESULT_NPY, &finished, &error) != RESULT_OPENED) {
        return false;
    }
    bool alike = begins_alike(feed->file, finished, sent);
    close(feed->file.fd);
    feed->file = finished;
    feed->ready = finished.size;
    return alike;
}

static void look_at_file(early_npy *feed) {
    feed->ready = lesser((uint64_t)facts_of(feed->file).st_size, feed->file.size - 1);
}

static bool await_more(early_npy *feed, uint64_t sent) {
    if (sent + 1 < feed->file.size && !await_head(feed->call, feed->id.text, sent + 1)) {
        return false;
    }
    look_at_file(feed);
    return feed->ready > sent || take_finished_file(feed, sent);
}

static ssize_t read_feed(void *context, uint64_t position, char *out, size_t capacity) {
    early_npy *feed = context;
    if (position >= feed->ready && !await_more(feed, position)) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    ssize_t size = pread(feed->file.fd, out, lesser(capacity, feed->ready - position), (off_t)position);
    return size > 0 ? size : MHD_CONTENT_READER_END_WITH_ERROR;
}

/* The next job on a channel cancels this one, whose caller must then get a status that says so. */
static bool may_begin_early(const exchange *call, const job_request *request) {
    result_key key = request->awaited;
    return job_request_is_transient(request) && !request->channel && !call->query.wants_job && !call->query.archive &&
           key.format == FORMAT_NPY && (key.pass == PASS_UNNAMED || key.pass == PASS_COLOR);
}

bool early_npy_send(exchange *call, const job_request *request, const char *id) {
    result_file file;
    if (!may_begin_early(call, request) || !await_head(call, id, 1) ||
        !service_open_head(call->jobs, &call->who, id, &file)) {
        return false;
    }
    early_npy *feed = call->early = calloc(1, sizeof *feed);
    if (!feed) {
        close(file.fd);
        return false;
    }
    *feed = (early_npy){.call = call, .file = file};
    (void)snprintf(feed->id.text, sizeof feed->id.text, "%s", id);
    look_at_file(feed);
    reply_with(call, MHD_HTTP_OK, MHD_create_response_from_callback(file.size, PIECE_BYTES, read_feed, feed, NULL),
               result_media_type(RESULT_NPY));
    call->reply.is_final = true;
    return true;
}

void early_npy_close(early_npy *feed) {
    if (!feed) {
        return;
    }
    if (!feed->has_ended) {
        abandon_render(feed->call, feed->id.text);
    }
    close(feed->file.fd);
    free(feed);
}
