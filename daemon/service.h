/* The daemon as its front end sees it: jobs go in, and their states and pictures come out.
 *
 * Any thread may call these at any time between service_start and service_stop. No call waits for a device or a job:
 * that is done with a job_watch. Calls marked "Slow" can wait for the disk, parse a large document, or wait for a child
 * process to read an archive or a model; the others take microseconds.
 * What a call gives back lives in the `memory` that it takes.
 *
 * The service decides who may do what. A call fails with ERROR_UNAUTHORIZED if the token of `who` has since been
 * revoked or has expired, and with ERROR_FORBIDDEN if that kind of caller may not make it. An `id` is text from the
 * user, and one that names nothing that `who` may see is ERROR_NOT_FOUND. */
#pragma once

#include "core/base/limits.h"
#include "core/scene/document.h"
#include "daemon/caller.h"
#include "daemon/config/settings.h"
#include "daemon/job.h"
#include "daemon/log.h"

typedef struct service service;

/* The program's main() must have called role_run, since the service starts the program again as its children. */
service *service_start(const settings *values, kiln_error *error);
/* Also reads admin.token again, and writes a new one if it is missing. Slow. */
void service_reload(service *daemon, const settings *values);
/* False if the daemon's lock cannot be had within a second. */
bool service_is_responsive(service *daemon);
/* Every upload and stream must have been freed, and every watch called or withdrawn. Takes NULL. */
void service_stop(service *daemon);

/* ---- Callers ---- */

/* The time taken does not depend on how much of the token is right. */
bool service_authenticate(service *daemon, const char *token, caller *out, kiln_error *error);
/* The holder of admin.token, for a daemon that asks for no token or acts for itself. */
caller service_administrator(service *daemon);

/* For a job that `who` has just been shown. The signature lets anyone read that job until it expires or the token of
 * `who` ends. One that is made for a CALLER_LINK expires with the caller's own. */
link_signature service_sign_link(service *daemon, const caller *who, const job_id *job);
/* Gives a CALLER_LINK for the job `id`. */
bool service_authenticate_link(service *daemon, const char *id, const char *signature, caller *out, kiln_error *error);

/* An administrator makes any token. A user makes only visitors' tokens, which end with the token that made them.
 * `secret` is not kept, and cannot be shown again. Slow. */
bool service_create_token(service *daemon, const caller *who, const token_request *request, arena *memory,
                          token_snapshot *out, token_secret *secret, kiln_error *error);
/* Oldest first: all for an administrator, and a user's own. */
const token_snapshot *service_list_tokens(service *daemon, const caller *who, arena *memory, size_t *count,
                                          kiln_error *error);
/* Ends the token, with its links, streams and visitors' tokens. That of admin.token is ERROR_CONFLICT. Slow. */
bool service_revoke_token(service *daemon, const caller *who, const char *id, kiln_error *error);

/* ---- Uploads ---- */

enum {
    LIMIT_UPLOAD_FILES = 20000,
    LIMIT_UPLOAD_NAME_BYTES = 1024,
};
#define LIMIT_UPLOAD_BYTES (UINT64_C(16) << 30) /* All the files of a request together. */

/* The files of one request, which are hashed and written to disk as they arrive. One thread at a time. After a call
 * has failed, it can only be freed. Past a limit above, the error is ERROR_TOO_LARGE; past the user's limit on disk or
 * the disk's own, it is ERROR_NO_SPACE. */
typedef struct upload upload;

upload *service_upload(service *daemon, const caller *who, kiln_error *error);
/* Ends the file before, if any, and begins another. Submitting ends the last one. */
bool upload_begin_file(upload *files, const char *name, kiln_error *error);
bool upload_write(upload *files, const void *data, size_t size, kiln_error *error);
/* Ends the file before, and adds one of the caller's assets as if it had been sent under that name. */
bool service_add_asset(service *daemon, const caller *who, upload *files, const char *name, const char *sha256,
                       kiln_error *error);
/* Removes the files that no job or asset has taken. Takes NULL. */
void upload_free(upload *files);

/* ---- Assets: each user's stored files, which a document names as "sha256:..." ---- */

typedef struct {
    digest sha256;
    uint64_t bytes;
    usec created, used; /* Since 1970. */
} asset_snapshot;

typedef struct {
    asset_snapshot *assets; /* In the order of their digests. */
    size_t count;
    bool has_more;
} asset_page;

/* `files` holds one file, of any name; if `sha256` is neither NULL nor its digest, that is ERROR_INVALID. `is_new`
 * tells whether this user did not have it yet. Slow. */
bool service_put_asset(service *daemon, const caller *who, const char *sha256, upload *files, asset_snapshot *out,
                       bool *is_new, kiln_error *error);
/* Stores all of `files` or none, with one wait for the disk. `sent` lasts as long as they do. Slow. */
bool service_put_assets(service *daemon, const caller *who, upload *files, const sent_file **sent, size_t *count,
                        kiln_error *error);
/* A visitor finds those that its token lists. */
bool service_get_asset(service *daemon, const caller *who, const char *sha256, asset_snapshot *out, kiln_error *error);
/* `after` is NULL, or the last digest of the page before. */
bool service_list_assets(service *daemon, const caller *who, const char *after, size_t limit, arena *memory,
                         asset_page *out, kiln_error *error);
/* The bounds, counts and names of a model, as JSON for the caller to free. Slow. */
char *service_describe_asset(service *daemon, const caller *who, const char *sha256, kiln_error *error);
/* Jobs that use it keep their copy. Slow. */
bool service_delete_asset(service *daemon, const caller *who, const char *sha256, kiln_error *error);

/* ---- Jobs ---- */

enum {
    LIMIT_LABEL_BYTES = 255 /* Of a channel or an idempotency key. */
};
#define LIMIT_LIFETIME (USEC_PER_SECOND * 86400 * 365 * 100) /* Of any `expires_in`. */

/* Anyone on the web may be a visitor, and a document takes much more memory once parsed. */
enum {
    LIMIT_VISITOR_DOCUMENT_BYTES = 4 << 20
};

static inline size_t caller_document_bytes(const caller *who) {
    return who->kind == CALLER_VISITOR ? LIMIT_VISITOR_DOCUMENT_BYTES : LIMIT_DOCUMENT_BYTES;
}

/* Nothing here is used after the call that takes it. */
typedef struct {
    byte_span document; /* If it is empty, the files hold the document or one model. */
    const render_override *overrides;
    size_t override_count;
    upload *files;               /* NULL if none were sent. Archives among them are unpacked. */
    job_priority priority;       /* Note that 0 is not PRIORITY_NORMAL. */
    const char *devices;         /* Names with commas between them, or NULL for any. */
    const char *channel;         /* Or NULL. Cancels this token's last job on the channel. */
    const char *idempotency_key; /* Or NULL. */
    usec expires_in;             /* From its end until it is removed; 0 for the default. */
    bool caller_waits;           /* For the picture, as on /v1/render. */
    result_key awaited;          /* Unless it is a PNG, none is made until someone asks for it. */
    bool needs_awaited;          /* The job gets that pass too, and is refused if it could not give that file. */
} job_request;

/* Such a job is never synced to disk, and is removed soon after its end. */
static inline bool job_request_is_transient(const job_request *request) {
    return request->channel || (request->caller_waits && !request->idempotency_key);
}

typedef struct {
    job_id id;
    bool repeated; /* The idempotency key had made this job already. */
} job_receipt;

/* Checks the document and queues the job, which is durable on return unless it is transient. Callers that come
 * together share one sync. On failure `errors` has at least one entry, and the first one's code says what kind of
 * failure it is: ERROR_TOO_MANY past the user's limit on jobs, ERROR_NO_SPACE past that on disk, ERROR_FORBIDDEN past a
 * visitor's limits, and ERROR_INVALID for an idempotency key that came with a different request before. Slow. */
bool service_submit(service *daemon, const caller *who, const job_request *request, job_receipt *out,
                    error_list *errors);
/* The document as JSON with its defaults filled in, for the caller to free. The files that it names are looked for
 * only if `request->files` is not NULL. Slow. */
char *service_validate(service *daemon, const caller *who, const job_request *request, error_list *errors);

bool service_get_job(service *daemon, const caller *who, const char *id, arena *memory, job_snapshot *out,
                     kiln_error *error);

typedef struct {
    double *values; /* One for each formula; not finite where it has none. */
    size_t count;   /* 0 unless the job has a target, has ended, and has scored a formula. */
} job_scores;

/* For a job that the caller has just been shown. Slow. */
bool service_read_scores(const service *daemon, const job_snapshot *job, arena *memory, job_scores *out,
                         kiln_error *error);

typedef struct {
    bool has_state;
    job_state state;
    const char *owner; /* NULL for all that the caller may see, which for an administrator is everyone's. */
    int64_t after;     /* 0 to begin with the newest job, or the `next` of the page before. */
    size_t limit;      /* At least 1. */
} job_query;

typedef struct {
    job_snapshot *jobs; /* Newest first. */
    size_t count;
    int64_t next; /* Positive, or 0 on the last page. */
} job_page;

bool service_list_jobs(service *daemon, const caller *who, const job_query *query, arena *memory, job_page *out,
                       kiln_error *error);

typedef struct {
    bool has_priority, has_expiry;
    job_priority priority;
    usec expires_in;  /* From its end, or from now if it has ended; 0 for the default. */
    uint32_t samples; /* 0 to leave them. They cannot be lowered. A job that is done or cancelled renders on. */
} job_patch;

/* These three are durable on return. Pausing or resuming a job that has ended is ERROR_CONFLICT. Slow. */
bool service_patch(service *daemon, const caller *who, const char *id, const job_patch *patch, kiln_error *error);
bool service_pause(service *daemon, const caller *who, const char *id, kiln_error *error);
bool service_resume(service *daemon, const caller *who, const char *id, kiln_error *error);
/* The job ends a moment later, once that and what it has rendered are stored: await it with
 * service_watch_frame. A job that has ended stays as it is, which is no error. */
bool service_cancel(service *daemon, const caller *who, const char *id, kiln_error *error);
/* Stops the job if need be, and removes it with its files. Slow. */
bool service_delete(service *daemon, const caller *who, const char *id, kiln_error *error);

/* ---- Waiting ---- */

/* The caller owns it, sets `notify` and `context`, and keeps it in place until it is notified or withdrawn.
 * `notify` is called once, on any thread, and perhaps before the call that began the watch returns: so suspend a
 * connection first. It runs under the daemon's lock, so it must be quick and must not call the service. */
typedef struct job_watch job_watch;
struct job_watch {
    void (*notify)(void *context);
    void *context;
    uint32_t width;      /* For a preview: the widest that is wanted, or 0 for the default. */
    uint64_t head_bytes; /* Unless 0, a watch for the end is also notified once the head of the NPY has this many. */
    result_file file;    /* A preview or a result, set before `notify` unless there is an error. */
    kiln_error error;    /* Set before `notify`. Its code is ERROR_NONE unless a picture could not be made. */
    job_watch *next, **link; /* The service's own, as are the next two. Start them as zeros. */
    struct job_entry *held;
    result_key key;
};

/* Notifies when the job has ended or this frame of a batch is done, or at once if `who` cannot see the job. UINT32_MAX
 * waits for the end alone. */
void service_watch_frame(service *daemon, const caller *who, const char *id, uint32_t frame, job_watch *watch);
/* True if the watch was still waiting. Either way, `notify` is not running on return and will not be called. */
bool service_unwatch(service *daemon, job_watch *watch);

/* ---- Results ---- */

/* After RESULT_NOT_MADE, service_make_result gives the file. RESULT_PENDING is ERROR_CONFLICT, also for a frame that
 * the job has ended without. A frame, pass or format that the job does not have is ERROR_NOT_FOUND. */
result_status service_open_result(service *daemon, const caller *who, const char *id, result_key key, result_file *out,
                                  kiln_error *error);
void service_make_result(service *daemon, const caller *who, const char *id, result_key key, job_watch *watch);
/* The colour's NPY while it is still being written, with the size that it will have. False if there is none. */
bool service_open_head(service *daemon, const caller *who, const char *id, result_file *out);
/* The keys of a frame's files, with any facts last: of this set of passes, or all with 0; in this format, or with NULL
 * as they are stored. */
bool service_list_results(service *daemon, const caller *who, const char *id, uint32_t passes,
                          const image_format *format, result_list *out, kiln_error *error);
/* The picture so far, unless the job has failed with no frame done. */
void service_preview(service *daemon, const caller *who, const char *id, job_watch *watch);

/* ---- Events ---- */

/* A stream tells of each job that has changed, as the job is when the event is taken. So a slow reader misses steps
 * between, and never the latest. One thread at a time. */
typedef struct event_stream event_stream;

typedef enum {
    EVENT_STATE,
    EVENT_PREVIEW, /* Follows the EVENT_STATE of a running or paused job that has a picture. */
    EVENT_END,     /* Follows the EVENT_STATE that shows the job's end. A deleted job ends as cancelled. */
} event_kind;

typedef struct {
    event_kind kind;
    int64_t id; /* Positive, and rising within a stream. */
    job_snapshot job;
} job_event;

typedef enum {
    STREAM_EVENT,
    STREAM_EMPTY,  /* `notify` will be called once, when it is worth asking again. */
    STREAM_CLOSED, /* The one job's end has been told, or the caller's token or link has ended. */
} stream_status;

/* Of the job `id`, or with NULL of all the caller's own. `last_event` is the id of the last event that the client has
 * had, or 0 to begin with the one job's state, or with that of each job that has not ended. `notify` is bound by the
 * rules of a job_watch's. */
event_stream *service_open_events(service *daemon, const caller *who, const char *id, int64_t last_event,
                                  void (*notify)(void *context), void *context, kiln_error *error);
/* It may be called at any time. Call it with each keep-alive too, which is when an expired token is noticed. */
stream_status event_stream_next(event_stream *stream, arena *memory, job_event *out);
/* `notify` is not running on return and will not be called. Takes NULL. */
void event_stream_close(event_stream *stream);

/* ---- Devices ---- */

typedef struct {
    const char *name;        /* "cuda:0" or "cpu". Further workers on one device are "cuda:0.2" and so on. */
    const char *model;       /* Empty until its worker has started. */
    const char *state;       /* Such as "idle", "busy" or "failed". */
    const char *error;       /* Why it failed, or NULL. */
    bool drained;            /* By an administrator. */
    uint64_t memory_bytes;   /* In all. */
    uint64_t scene_bytes;    /* Taken by the scenes that its worker keeps loaded. */
    uint64_t reserved_bytes; /* For the jobs on it. */
    double busy_seconds;     /* Since the daemon started, as is the next. */
    uint64_t failures;
    const job_id *jobs; /* Those running on it that the caller may see. */
    size_t job_count;
    int pid; /* Of its worker; 0 if there is none, or the caller is no administrator. */
    bool is_remote;
    uint32_t slurm_job;     /* 0 if it has none, or that is not known yet. */
    const char *slurm_node; /* NULL unless it runs. */
} device_snapshot;

/* For users and administrators. */
const device_snapshot *service_list_devices(service *daemon, const caller *who, arena *memory, size_t *count,
                                            kiln_error *error);
/* For administrators. Slow. */
bool service_drain(service *daemon, const caller *who, const char *name, bool drain, kiln_error *error);

/* ---- Figures, for administrators ---- */

typedef struct {
    const char *name;
    uint64_t disk_bytes; /* Of their jobs and assets. */
    double device_seconds;
    uint64_t jobs[JOB_STATE_COUNT]; /* Stored now, in each state. */
} user_snapshot;

/* In the order of their names. */
const user_snapshot *service_list_users(service *daemon, const caller *who, arena *memory, size_t *count,
                                        kiln_error *error);

typedef struct {
    uint64_t jobs[JOB_STATE_COUNT];  /* Stored now, in each state. */
    uint64_t submitted;              /* Since the daemon started, as are the next two. */
    uint64_t ended[JOB_STATE_COUNT]; /* By the state that they ended in. */
    uint64_t paths;
    uint64_t open_streams;
    uint64_t cache_bytes, free_disk_bytes;
} service_figures;

bool service_get_figures(service *daemon, const caller *who, service_figures *out, kiln_error *error);
