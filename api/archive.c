/* A piece of a file is read only when the piece before has gone into the socket, so memory does not grow with the
 * files' sizes. A zip ends with a list of its files, for which libarchive keeps about 200 bytes each, so the
 * files of zips are counted. A tar has no such list. */
#include "api/archive.h"

#include "api/await.h"
#include "api/reply.h"
#include "core/base/integers.h"
#include "core/base/lasting.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 256 << 10,
    MOST_ZIP_FILES = 500000,
    MOST_LISTED_FILES = 2 * MOST_ZIP_FILES, /* In all zips that are being sent, */
    UNCOUNTED_FILES = 5000,                 /* beyond this many in each. */
    MOST_MEASURED_FILES = 2000,
    TAR_BLOCK = 512,
};

static _Atomic uint64_t listed_files;

struct archive_feed {
    exchange *call;
    job_id id;
    time_t created;
    job_state state; /* When it was last looked at, as is the next. */
    uint32_t frames_ready;
    bool had_failed;   /* Before the request. */
    result_list files; /* Of each frame. */
    uint32_t frame, last_frame;
    size_t next_file;
    result_file file; /* What is left of the one being sent. */

    struct archive *writer;
    uint64_t listed; /* Its part of `listed_files`. */
    bool is_complete, is_abandoned;
    bool is_measured;    /* Its size is known, and none of its files has to be waited for. */
    char *out;           /* Where libarchive's next bytes go, */
    size_t room;         /* up to this many. */
    lasting_list packed; /* What did not fit there, from `sent` on. */
    size_t sent;
    uint8_t piece[PIECE_BYTES];
};

void archive_feed_close(archive_feed *feed) {
    if (!feed) {
        return;
    }
    feed->is_abandoned = true;
    archive_write_free(feed->writer);
    listed_files -= feed->listed;
    if (feed->file.size) {
        close(feed->file.fd);
    }
    free(feed->packed.items);
    free(feed);
}

static size_t put_out(archive_feed *feed, const void *data, size_t size) {
    size = lesser(size, feed->room);
    if (size) {
        memcpy(feed->out, data, size);
        feed->out += size;
        feed->room -= size;
    }
    return size;
}

static la_ssize_t take_packed(struct archive *writer, void *context, const void *data, size_t size) {
    (void)writer;
    archive_feed *feed = context;
    if (feed->is_abandoned) {
        return -1;
    }
    size_t rest = size - put_out(feed, data, size);
    bool is_taken = !rest || lasting_append(&feed->packed, (const uint8_t *)data + size - rest, rest, 1);
    return is_taken ? (la_ssize_t)size : -1;
}

static bool open_writer(archive_feed *feed, archive_kind kind) {
    struct archive *writer = feed->writer = archive_write_new();
    bool ok = writer && (kind == ARCHIVE_OF_TAR ? archive_write_set_format_pax_restricted(writer) == ARCHIVE_OK
                                                : archive_write_set_format_zip(writer) == ARCHIVE_OK &&
                                                      archive_write_zip_set_compression_store(writer) == ARCHIVE_OK);
    return (ok && archive_write_set_bytes_per_block(writer, 0) == ARCHIVE_OK &&
            archive_write_open(writer, feed, NULL, take_packed, NULL) == ARCHIVE_OK) ||
           reply_no_memory(feed->call);
}

static bool look_at_job(archive_feed *feed, const char *id, uint32_t *frames) {
    exchange *call = feed->call;
    arena memory = {0};
    job_snapshot job;
    kiln_error error;
    bool ok = service_get_job(call->jobs, &call->who, id, &memory, &job, &error);
    arena_free(&memory);
    if (!ok) {
        return reply_error(call, &error);
    }
    feed->id = job.id;
    feed->created = job.created / USEC_PER_SECOND;
    feed->state = job.state;
    feed->frames_ready = job.frames_ready;
    *frames = job.frames;
    return true;
}

static bool await_next_frame(archive_feed *feed) {
    uint32_t frames = 0;
    return feed->frame < feed->frames_ready || job_state_has_ended(feed->state) ||
           (await_frame(feed->call, feed->id.text, feed->frame, feed->call->query.wait) &&
            look_at_job(feed, feed->id.text, &frames));
}

static bool write_header(const archive_feed *feed, result_key key) {
    char name[64];
    bool is_facts = key.content == CONTENT_FACTS;
    (void)snprintf(name, sizeof name, "%s/%06" PRIu32 ".%s", is_facts ? "frame" : PASS_NAMES[key.pass], key.frame,
                   is_facts ? "json" : format_extension(key.format));
    struct archive_entry *entry = archive_entry_new();
    if (!entry) {
        return false;
    }
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)feed->file.size);
    archive_entry_set_mtime(entry, feed->created, 0);
    bool ok = archive_write_header(feed->writer, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    return ok;
}

/* A frame that the job ended without is left out, unless the job has failed since the client asked. */
static bool begin_file(archive_feed *feed) {
    if (feed->next_file == 0 && !await_next_frame(feed)) {
        return false;
    }
    result_key key = feed->files.keys[feed->next_file++];
    key.frame = feed->frame;
    kiln_error error;
    result_file file;
    result_status status = await_result(feed->call, feed->id.text, key, &file, &error);
    if (feed->next_file == feed->files.count || status != RESULT_OPENED) {
        feed->next_file = 0;
        feed->frame++;
    }
    if (status != RESULT_OPENED) {
        return status == RESULT_PENDING && (feed->state == JOB_CANCELLED || feed->had_failed);
    }
    feed->file = file;
    return write_header(feed, key);
}

static bool write_piece(archive_feed *feed) {
    result_file *file = &feed->file;
    size_t size = lesser(file->size, lesser(feed->room, PIECE_BYTES));
    kiln_error error;
    if (!result_file_read(file, feed->piece, size, &error) ||
        archive_write_data(feed->writer, feed->piece, size) != (la_ssize_t)size) {
        return false;
    }
    if (file->size) {
        return true;
    }
    close(file->fd);
    return archive_write_finish_entry(feed->writer) == ARCHIVE_OK;
}

static bool advance(archive_feed *feed) {
    if (feed->file.size) {
        return write_piece(feed);
    }
    if (feed->frame <= feed->last_frame) {
        return begin_file(feed);
    }
    feed->is_complete = true;
    return archive_write_close(feed->writer) == ARCHIVE_OK;
}

/* What is at hand goes out before any wait for a frame. */
static bool refill(archive_feed *feed, size_t capacity) {
    bool ok = true;
    feed->packed.count = feed->sent = 0;
    while (ok && feed->room && !feed->is_complete && (feed->room == capacity || feed->file.size || feed->is_measured)) {
        ok = advance(feed);
    }
    return ok;
}

static ssize_t read_feed(void *context, uint64_t position, char *out, size_t capacity) {
    (void)position;
    archive_feed *feed = context;
    feed->out = out;
    feed->room = capacity;
    if (feed->sent < feed->packed.count) {
        feed->sent += put_out(feed, (const uint8_t *)feed->packed.items + feed->sent, feed->packed.count - feed->sent);
    }
    if (feed->room && !refill(feed, capacity)) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    return feed->room < capacity ? (ssize_t)(capacity - feed->room) : MHD_CONTENT_READER_END_OF_STREAM;
}

/* The size of a short tar of a batch's stored files, which never change. Without a size, the library sends chunks no
 * larger than a connection's small buffer, which are slow for Python to read. */
static uint64_t measure_tar(const archive_feed *feed) {
    uint64_t count = (uint64_t)(feed->last_frame - feed->frame + 1) * feed->files.count;
    if (feed->last_frame == 0 || feed->last_frame >= feed->frames_ready || count > MOST_MEASURED_FILES) {
        return MHD_SIZE_UNKNOWN;
    }
    uint64_t blocks = 2; /* That end it. */
    for (uint64_t i = 0; i < count; i++) {
        result_key key = feed->files.keys[i % feed->files.count];
        key.frame = feed->frame + (uint32_t)(i / feed->files.count);
        result_file file;
        kiln_error error;
        if (service_open_result(feed->call->jobs, &feed->call->who, feed->id.text, key, &file, &error) !=
            RESULT_OPENED) {
            return MHD_SIZE_UNKNOWN;
        }
        close(file.fd);
        if (file.size > UINT32_MAX) { /* It may need a longer header. */
            return MHD_SIZE_UNKNOWN;
        }
        blocks += 1 + (file.size + TAR_BLOCK - 1) / TAR_BLOCK;
    }
    return blocks * TAR_BLOCK;
}

/* Refuses what it can while there is still a status to do it with. */
static bool check_frames(archive_feed *feed, uint32_t frames) {
    exchange *call = feed->call;
    const request_query *query = &call->query;
    if (feed->frame >= frames || feed->last_frame >= frames) {
        return reply_problem(call, MHD_HTTP_NOT_FOUND, "there is no frame %" PRIu32 ": the job's last is %" PRIu32,
                             feed->frame > feed->last_frame ? feed->frame : feed->last_frame, frames - 1);
    }
    if (!await_next_frame(feed)) {
        return false;
    }
    feed->had_failed = feed->state == JOB_FAILED;
    if (feed->had_failed && feed->frame >= feed->frames_ready) {
        return reply_problem(call, MHD_HTTP_CONFLICT,
                             "the job failed before frame %" PRIu32 " was done; its \"error\" says why", feed->frame);
    }
    uint32_t needed = query->wait ? feed->frame : feed->last_frame;
    kiln_error error;
    for (uint32_t frame = feed->frames_ready > feed->frame ? feed->frames_ready : feed->frame;
         frame <= needed && !job_state_has_ended(feed->state); frame++) {
        result_key key = feed->files.keys[0];
        key.frame = frame;
        result_file file;
        result_status status = service_open_result(call->jobs, &call->who, feed->id.text, key, &file, &error);
        if (status == RESULT_OPENED) {
            close(file.fd);
        } else if (status != RESULT_NOT_MADE) {
            return reply_error(call, &error);
        }
    }
    return true;
}

static bool check_zip_size(archive_feed *feed) {
    uint64_t files = (uint64_t)(feed->last_frame - feed->frame + 1) * feed->files.count;
    if (files > MOST_ZIP_FILES) {
        return reply_problem(feed->call, MHD_HTTP_CONTENT_TOO_LARGE,
                             "a zip holds at most %d files; ask for fewer \"frames\" at a time, or for archive.tar",
                             MOST_ZIP_FILES);
    }
    feed->listed = files > UNCOUNTED_FILES ? files - UNCOUNTED_FILES : 0;
    uint64_t listed = atomic_fetch_add(&listed_files, feed->listed) + feed->listed;
    return listed <= MOST_LISTED_FILES || !feed->listed ||
           reply_problem(feed->call, MHD_HTTP_SERVICE_UNAVAILABLE,
                         "too many large zips are being sent; try again later, or ask for archive.tar");
}

static bool open_feed(archive_feed *feed, const char *id, archive_kind kind) {
    exchange *call = feed->call;
    const request_query *query = &call->query;
    uint32_t frames = 0;
    kiln_error error;
    if (!look_at_job(feed, id, &frames)) {
        return false;
    }
    feed->frame = query->first_frame;
    feed->last_frame = query->last_frame == UINT32_MAX ? frames - 1 : query->last_frame;
    return (service_list_results(call->jobs, &call->who, id, query->passes,
                                 query->has_format ? &query->result.format : NULL, &feed->files, &error) ||
            reply_error(call, &error)) &&
           check_frames(feed, frames) && (kind == ARCHIVE_OF_TAR || check_zip_size(feed)) && open_writer(feed, kind);
}

void archive_send(exchange *call, const char *id, archive_kind kind) {
    archive_feed *feed = call->archive = calloc(1, sizeof *feed);
    if (!feed) {
        reply_no_memory(call);
        return;
    }
    feed->call = call;
    if (!open_feed(feed, id, kind)) {
        return;
    }
    const char *ending = kind == ARCHIVE_OF_TAR ? "tar" : "zip";
    char disposition[96];
    (void)snprintf(disposition, sizeof disposition, "attachment; filename=\"%s.%s\"", feed->id.text, ending);
    uint64_t size = kind == ARCHIVE_OF_TAR ? measure_tar(feed) : MHD_SIZE_UNKNOWN;
    feed->is_measured = size != MHD_SIZE_UNKNOWN;
    reply_with(call, MHD_HTTP_OK, MHD_create_response_from_callback(size, PIECE_BYTES, read_feed, feed, NULL),
               kind == ARCHIVE_OF_TAR ? "application/x-tar" : "application/zip");
    reply_header(call, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition);
    reply_header(call, "X-Accel-Buffering", "no");
    call->reply.is_final = true;
}
