#include "daemon/children/shelver.h"

#include "core/base/lasting.h"
#include "core/base/parallel.h"
#include "daemon/store/shelf.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_HANDS = 16,
    MOST_FINISHING_HANDS = 2,
    MOST_HELD_BYTES = 512 << 20, /* Of pictures that wait for an encoder, and again of records that wait for a sync. */
};
#define LONGEST_SILENCE (500 * USEC_PER_MS)
#define LEAST_SYNC_INTERVAL (20 * USEC_PER_MS)
#define LEAST_SPOOL_INTERVAL (250 * USEC_PER_MS) /* Each group is a file there. */

/* A frame and the thread that stores it. */
typedef struct {
    shelved_frame frame; /* First, so that it stands for the hand. */
    shelver *owner;
    pthread_t thread;
    pthread_cond_t filled;
    bool has_thread, is_full;
    lasting_list record;
} hand;

/* Records that are written and not yet synced. */
typedef struct {
    shelf_place places[SHELF_MOST_IN_GROUP];
    uint64_t parts[SHELF_MOST_IN_GROUP];
    byte_span records[SHELF_MOST_IN_GROUP]; /* A remote seat keeps them here, and has no pack. */
    size_t count;
    uint64_t bytes;
} sync_group;

struct shelver {
    seat_job *job;
    shelf_writer writer;
    unsigned hand_count;
    frame_finisher *finish;
    void *finish_context;
    pthread_t committer;
    bool has_committer;

    pthread_mutex_t lock; /* Guards the rest, but for a full hand's frame and record, and the group being synced. */
    pthread_cond_t written, progressed;
    hand hands[MOST_HANDS];
    sync_group groups[2], *gathering;
    uint64_t pack_end, sound_end; /* Of all that has a place in the pack, and of the last record that is whole. */
    size_t undone;
    bool is_awaited, closing;
    kiln_error failure; /* The first. */
};

static void note_failure(shelver *self, const kiln_error *error) {
    if (!self->failure.code) {
        self->failure = *error;
    }
}

/* ---- Encoding ---- */

static bool append(void *context, const void *data, size_t size, kiln_error *error) {
    return lasting_append(&((hand *)context)->record, data, size, 1) || error_no_memory(error);
}

static bool encode_file(hand *self, result_key key, kiln_error *error) {
    const shelved_frame *frame = &self->frame;
    const byte_sink sink = {append, self};
    unsigned busy_hands = (unsigned)fmin(self->owner->hand_count, job_frame_count(&self->owner->job->order.view));
    unsigned threads = (parallel_core_count() + busy_hands - 1) / busy_hands;
    switch (key.content) {
    case CONTENT_FACTS:
        return results_encode_facts(&frame->results, &frame->render, frame->number, &sink, error);
    case CONTENT_SETTINGS:
        return append(self, &frame->render, sizeof frame->render, error);
    default:
        return results_encode(&frame->results, &frame->render, key.pass, key.format, threads, &sink, error);
    }
}

static bool encode(hand *self, kiln_error *error) {
    const begin_order *order = &self->owner->job->order;
    result_list list = result_list_stored(&order->view, self->frame.number);
    list.keys[list.count++] = (result_key){.content = CONTENT_SETTINGS};
    shelf_record head = {.frame = self->frame.number, .count = (uint32_t)list.count};
    self->record.count = 0;
    bool ok = append(self, &head, sizeof head, error);
    for (size_t i = 0; ok && i < list.count; i++) {
        size_t start = self->record.count;
        ok = encode_file(self, list.keys[i], error);
        head.files[i].name = result_name_of(list.keys[i]);
        head.files[i].size = self->record.count - start;
    }
    if (ok) {
        memcpy(self->record.items, &head, sizeof head);
    }
    return ok || error_prefix(error, "frame %u", self->frame.number);
}

/* Called with the lock, which it gives up while it works. */
static bool store(hand *self, kiln_error *error) {
    shelver *all = self->owner;
    pthread_mutex_unlock(&all->lock);
    bool ok = (!all->finish || all->finish(all->finish_context, &self->frame, error)) && encode(self, error);
    pthread_mutex_lock(&all->lock);
    if (!ok) {
        return false;
    }
    const byte_span record = {self->record.items, self->record.count};
    uint64_t offset = all->pack_end;
    all->pack_end += record.size;
    pthread_mutex_unlock(&all->lock);
    ok = all->job->berth || shelf_write(&all->writer, offset, record, error);
    pthread_mutex_lock(&all->lock);
    while (ok && (all->gathering->count == SHELF_MOST_IN_GROUP || all->gathering->bytes > MOST_HELD_BYTES)) {
        pthread_cond_wait(&all->progressed, &all->lock);
    }
    if (ok) {
        sync_group *group = all->gathering;
        group->places[group->count] = (shelf_place){self->frame.number, offset, record.size};
        if (all->job->berth) {
            group->records[group->count] = record;
            self->record = (lasting_list){0};
        }
        group->parts[group->count++] = self->frame.part;
        group->bytes += record.size;
        all->sound_end = offset + record.size > all->sound_end ? offset + record.size : all->sound_end;
        pthread_cond_signal(&all->written);
    }
    return ok;
}

static void *run_hand(void *context) {
    hand *self = context;
    shelver *all = self->owner;
    pthread_mutex_lock(&all->lock);
    while (!all->closing) {
        kiln_error error;
        if (!self->is_full) {
            pthread_cond_wait(&self->filled, &all->lock);
            continue;
        }
        if (!store(self, &error)) {
            note_failure(all, &error);
            all->undone--;
        }
        self->is_full = false;
        pthread_cond_broadcast(&all->progressed);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

/* ---- Syncing ---- */

static bool commit_here(const shelver *self, sync_group *group, kiln_error *error) {
    if (!shelf_commit(&self->writer, group->places, group->count, error)) {
        return false;
    }
    message report = {.kind = REPORT_FRAMES, .shelved.bytes = group->bytes};
    for (size_t next = 0; next < group->count; report.shelved.bytes = 0) {
        report.shelved.frames = shelf_next_run(group->places, group->count, &next);
        seat_report(self->job, report);
    }
    return true;
}

static bool commit(const shelver *self, sync_group *group, kiln_error *error) {
    const seat_job *job = self->job;
    if (job->berth) {
        berth_hand_over_frames(job->berth, group->records, group->count);
    } else if (!commit_here(self, group, error)) {
        return false;
    }
    for (size_t i = 0; i < group->count; i++) {
        free((void *)group->records[i].data);
        if (group->parts[i]) {
            unlink(path_of_part(job->root, &job->order.target.job, group->parts[i]).text);
        }
    }
    return true;
}

static void *run_committer(void *context) {
    shelver *self = context;
    usec due = 0;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        sync_group *group = self->gathering;
        if (!group->count) {
            pthread_cond_wait(&self->written, &self->lock);
            continue;
        }
        if (clock_steady() < due && group->count < SHELF_MOST_IN_GROUP &&
            !(self->is_awaited && group->count == self->undone)) {
            struct timespec moment = usec_to_timespec(due);
            pthread_cond_clockwait(&self->written, &self->lock, CLOCK_MONOTONIC, &moment);
            continue;
        }
        self->gathering = &self->groups[group == self->groups];
        due = clock_steady() + (self->job->berth ? LEAST_SPOOL_INTERVAL : LEAST_SYNC_INTERVAL);
        pthread_mutex_unlock(&self->lock);
        kiln_error error;
        bool ok = commit(self, group, &error);
        pthread_mutex_lock(&self->lock);
        if (!ok) {
            note_failure(self, &error);
        }
        self->undone -= group->count;
        group->count = group->bytes = 0;
        pthread_cond_broadcast(&self->progressed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* ---- The seat's side ---- */

static bool start_thread(pthread_t *thread, void *(*run)(void *), void *context, kiln_error *error) {
    return pthread_create(thread, NULL, run, context) == 0 || error_set(error, ERROR_SYSTEM, "cannot start a thread");
}

shelver *shelver_open(seat_job *job, uint64_t frame_bytes, kiln_error *error) {
    shelver *self = calloc(1, sizeof *self);
    if (!self) {
        error_no_memory(error);
        return NULL;
    }
    self->job = job;
    self->writer = (shelf_writer){.pack_fd = -1, .index_fd = -1};
    self->gathering = self->groups;
    uint64_t affordable = MOST_HELD_BYTES / (frame_bytes + 1);
    self->hand_count = (unsigned)fmax(fmin(fmin(parallel_core_count() + 1, MOST_HANDS), (double)affordable), 1);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->written, NULL);
    pthread_cond_init(&self->progressed, NULL);
    for (hand *each = self->hands; each < self->hands + self->hand_count; each++) {
        *each = (hand){.owner = self, .filled = PTHREAD_COND_INITIALIZER};
    }
    const begin_order *order = &job->order;
    self->has_committer = (job->berth || shelf_writer_open(&self->writer, job->root, &order->target.job, order->film,
                                                           job->shop->info.model, order->target.durable, error)) &&
                          start_thread(&self->committer, run_committer, self, error);
    if (!self->has_committer) {
        shelver_close(self);
        return NULL;
    }
    return self;
}

void shelver_finish_with(shelver *self, frame_finisher *finish, void *context) {
    self->finish = finish;
    self->finish_context = context;
    self->hand_count = self->hand_count < MOST_FINISHING_HANDS ? self->hand_count : MOST_FINISHING_HANDS;
}

/* The first, so that no more of them take memory than the pace needs. */
static hand *free_hand(shelver *self) {
    for (hand *each = self->hands; each < self->hands + self->hand_count; each++) {
        if (!each->is_full) {
            return each;
        }
    }
    return NULL;
}

/* Called with the lock, which it gives up. */
static bool finish_waiting(shelver *self, kiln_error *error) {
    bool ok = !self->failure.code;
    if (!ok) {
        *error = self->failure;
    }
    pthread_mutex_unlock(&self->lock);
    return ok;
}

shelved_frame *shelver_take(shelver *self, kiln_error *error) {
    pthread_mutex_lock(&self->lock);
    hand *found = NULL;
    while (!(found = free_hand(self))) {
        seat_pass_turn(self->job);
        struct timespec moment = usec_to_timespec(clock_steady() + LONGEST_SILENCE);
        if (pthread_cond_clockwait(&self->progressed, &self->lock, CLOCK_MONOTONIC, &moment) != 0) {
            seat_report(self->job, (message){.kind = REPORT_PROGRESS}); /* Or the worker would be taken to hang. */
        }
    }
    if (!finish_waiting(self, error)) {
        return NULL;
    }
    found->has_thread = found->has_thread || start_thread(&found->thread, run_hand, found, error);
    return found->has_thread ? &found->frame : NULL;
}

void shelver_put(shelver *self, shelved_frame *frame) {
    hand *holder = (hand *)frame;
    pthread_mutex_lock(&self->lock);
    holder->is_full = true;
    self->undone++;
    pthread_cond_signal(&holder->filled);
    pthread_mutex_unlock(&self->lock);
}

static bool flush(shelver *self, kiln_error *error) {
    pthread_mutex_lock(&self->lock);
    self->is_awaited = true;
    pthread_cond_signal(&self->written);
    while (self->undone) {
        pthread_cond_wait(&self->progressed, &self->lock);
    }
    self->is_awaited = false;
    return finish_waiting(self, error);
}

void shelver_deliver(shelver *self) {
    kiln_error error;
    if (!flush(self, &error)) {
        seat_fail(self->job, &error);
    }
}

void shelver_close(shelver *self) {
    if (!self) {
        return;
    }
    kiln_error ignored;
    (void)flush(self, &ignored);
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->written);
    pthread_mutex_unlock(&self->lock);
    for (hand *each = self->hands; each < self->hands + self->hand_count; each++) {
        if (each->has_thread) {
            pthread_cond_signal(&each->filled);
            pthread_join(each->thread, NULL);
        }
        results_free(&each->frame.results);
        free(each->record.items);
    }
    if (self->has_committer) {
        pthread_join(self->committer, NULL);
    }
    shelf_writer_close(&self->writer, self->sound_end);
    free(self);
}
