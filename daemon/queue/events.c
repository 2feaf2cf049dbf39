/* No events are stored. Each job has the number of its last change, in memory and in its row, and a stream is only a
 * cursor over those numbers. An event's id is that number with the event's kind in the low bits. So a stream takes
 * the same memory however far behind it is, and resumes from any id, also after a restart. */
#include "daemon/queue/events.h"

#include "daemon/queue/access.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/jobs.h"

#include <stdlib.h>

enum {
    IDS_PER_CHANGE = EVENT_END + 1
};

struct event_stream {
    service *daemon;
    caller who;
    job_entry *job; /* Held; NULL for all the caller's, which are those of `user`. */
    account *user;
    int64_t cursor;       /* The last id that it is past. */
    int64_t first_change; /* Of the changes before this one, only those of unended jobs are told. */
    job_watch watch;
    LIST_ENTRY(event_stream) in_streams;
};

void events_wake_account(account *user) {
    watch_notify_all(&user->stream_watches, NULL);
}

void events_wake(job_entry *job) {
    watch_notify_all(&job->stream_watches, NULL);
    events_wake_account(job->owner);
}

void events_wake_all(service *daemon) {
    event_stream *stream = NULL;
    LIST_FOREACH(stream, &daemon->streams, in_streams) {
        if (stream->watch.link) {
            watch_notify(&stream->watch, NULL);
        }
    }
}

static int64_t last_id_of(int64_t change) {
    return change * IDS_PER_CHANGE + EVENT_END;
}

/* The job's next event after the cursor, which it moves on in any case. */
static bool take_event(event_stream *stream, const job_record *job, job_event *out) {
    const job_snapshot *shown = &job->shown;
    const bool applies[IDS_PER_CHANGE] = {
        [EVENT_STATE] = true,
        [EVENT_PREVIEW] = !job_state_has_ended(shown->state) && shown->state != JOB_QUEUED && shown->progress > 0,
        [EVENT_END] = job_state_has_ended(shown->state),
    };
    for (event_kind kind = EVENT_STATE; kind <= EVENT_END; kind++) {
        int64_t id = job->change * IDS_PER_CHANGE + kind;
        if (id > stream->cursor) {
            stream->cursor = id;
            if (applies[kind]) {
                *out = (job_event){.kind = kind, .id = id, .job = *shown};
                return true;
            }
        }
    }
    return false;
}

static stream_status next_of_job(event_stream *stream, arena *memory, job_event *out) {
    job_entry *job = stream->job;
    job_record shown;
    kiln_error error;
    if (last_id_of(job->record.change) > stream->cursor && (job->phase != PHASE_SAVING || job->deleted)) {
        if (!job_show(stream->daemon, job, memory, &shown, &error)) {
            return STREAM_CLOSED;
        }
        if (take_event(stream, &shown, out)) {
            return STREAM_EVENT;
        }
    }
    return job_state_has_ended(job->visible) ? STREAM_CLOSED : STREAM_EMPTY;
}

/* ---- All of a caller's jobs ---- */

typedef struct {
    int64_t first, last;
    bool only_unended;
} change_range;

static job_entry *first_recent(const event_stream *stream, change_range range) {
    job_entry *first = NULL;
    for (job_entry *job = TAILQ_LAST(&stream->user->recent, job_list); job && job->record.change >= range.first;
         job = TAILQ_PREV(job, job_list, in_recent)) {
        if (job->record.change <= range.last && job->phase != PHASE_ACCEPTING &&
            !(range.only_unended && job_state_has_ended(job->visible)) && access_may_see(&stream->who, &job->record)) {
            first = job;
        }
    }
    return first;
}

static bool first_stored(const event_stream *stream, change_range range, job_mark *out) {
    sql *in = &stream->daemon->db.reader;
    if (range.first > stream->user->stored_change) {
        return false;
    }
    sqlite3_stmt *rows = job_rows_changed(in, access_scope(&stream->who), range.first, range.only_unended);
    while (job_rows_next(in, rows, out) && out->change <= range.last) {
        if (!jobs_is_recent(stream->daemon, &out->id)) {
            return true;
        }
    }
    return false;
}

/* The job with the first change in the range; with none, it is ERROR_NOT_FOUND. */
static bool first_changed(const event_stream *stream, change_range range, arena *memory, job_record *out,
                          kiln_error *error) {
    sql *in = &stream->daemon->db.reader;
    job_entry *recent = first_recent(stream, range);
    range.last = recent ? recent->record.change : range.last;
    for (job_mark stored; first_stored(stream, range, &stored);) {
        /* The row may be deleted between the search and the read. */
        bool found = sql_end(in, error) && jobs_show(stream->daemon, &stored.id, memory, out, error);
        if (found || error->code != ERROR_NOT_FOUND) {
            return found;
        }
    }
    if (!sql_end(in, error)) {
        return false;
    }
    return recent ? job_show(stream->daemon, recent, memory, out, error) : job_not_found(error);
}

static int64_t last_shown_change(const event_stream *stream) {
    return stream->user->hidden_change ? stream->user->hidden_change - 1 : stream->daemon->last_change;
}

static stream_status next_of_user(event_stream *stream, arena *memory, job_event *out) {
    while (stream->cursor < last_id_of(last_shown_change(stream))) {
        change_range range = {.first = (stream->cursor + 1) / IDS_PER_CHANGE};
        range.only_unended = range.first < stream->first_change;
        range.last = range.only_unended ? stream->first_change - 1 : last_shown_change(stream);
        job_record job = {0};
        kiln_error error;
        if (first_changed(stream, range, memory, &job, &error)) {
            if (take_event(stream, &job, out)) {
                return STREAM_EVENT;
            }
        } else if (error.code == ERROR_NOT_FOUND) {
            stream->cursor = last_id_of(range.last);
        } else {
            return STREAM_CLOSED;
        }
    }
    return STREAM_EMPTY;
}

stream_status event_stream_next(event_stream *stream, arena *memory, job_event *out) {
    service *daemon = stream->daemon;
    stream_status status = STREAM_CLOSED;
    kiln_error error;
    pthread_mutex_lock(&daemon->lock);
    watch_remove(&stream->watch);
    if (access_check(daemon, &stream->who, CALLER_LINK, &error)) {
        status = stream->job ? next_of_job(stream, memory, out) : next_of_user(stream, memory, out);
    }
    if (status == STREAM_EMPTY) {
        watch_add(stream->job ? &stream->job->stream_watches : &stream->user->stream_watches, &stream->watch);
    }
    pthread_mutex_unlock(&daemon->lock);
    return status;
}

/* ---- Opening and closing. An id from the future, as after a restore from a backup, begins afresh. ---- */

static bool follow_job(event_stream *stream, const char *id, int64_t last_event, kiln_error *error) {
    stream->job = jobs_hold_for(stream->daemon, &stream->who, CALLER_LINK, id, error);
    if (stream->job && last_event <= last_id_of(stream->job->record.change)) {
        stream->cursor = last_event;
    }
    return stream->job != NULL;
}

static bool follow_user(event_stream *stream, int64_t last_event, kiln_error *error) {
    service *daemon = stream->daemon;
    if (!access_check(daemon, &stream->who, CALLER_VISITOR, error)) {
        return false;
    }
    stream->user = accounts_get(daemon, stream->who.user, error);
    if (!stream->user) {
        return false;
    }
    if (last_event > 0 && last_event <= last_id_of(daemon->last_change)) {
        stream->cursor = last_event;
    } else {
        stream->first_change = last_shown_change(stream) + 1;
    }
    return true;
}

event_stream *service_open_events(service *daemon, const caller *who, const char *id, int64_t last_event,
                                  void (*notify)(void *context), void *context, kiln_error *error) {
    event_stream *stream = malloc(sizeof *stream);
    if (!stream) {
        error_no_memory(error);
        return NULL;
    }
    *stream = (event_stream){.daemon = daemon, .who = *who, .watch = {.notify = notify, .context = context}};
    pthread_mutex_lock(&daemon->lock);
    bool ok = id ? follow_job(stream, id, last_event, error) : follow_user(stream, last_event, error);
    if (ok) {
        LIST_INSERT_HEAD(&daemon->streams, stream, in_streams);
        daemon->figures.open_streams++;
    }
    pthread_mutex_unlock(&daemon->lock);
    if (!ok) {
        free(stream);
        return NULL;
    }
    return stream;
}

void event_stream_close(event_stream *stream) {
    if (!stream) {
        return;
    }
    service *daemon = stream->daemon;
    pthread_mutex_lock(&daemon->lock);
    watch_remove(&stream->watch);
    LIST_REMOVE(stream, in_streams);
    daemon->figures.open_streams--;
    if (stream->job) {
        jobs_release(daemon, stream->job);
    }
    pthread_mutex_unlock(&daemon->lock);
    free(stream);
}
