/* The running daemon. These threads meet here:
 *
 *   callers of service.h   add, read, change and delete jobs
 *   the engine's           renders the jobs that it is given (daemon/engine)
 *   the keeper             writes changed jobs, and feeds the engine from the backlog (keeper.c)
 *   the janitor            removes what has expired, and what a crash has left (janitor.c)
 *
 * `lock` guards all that changes and the database's reader, and is never held across a sync or a wait for a child.
 * `write_lock` guards the database's writer, and is taken first. Functions in this folder expect `lock` to be held
 * unless they say otherwise.
 *
 * A job is in memory only while something holds it: the engine, the keeper, a caller or a stream. */
#pragma once

#include "core/formulas/images.h"
#include "daemon/engine/parts.h"
#include "daemon/service.h"
#include "daemon/store/database.h"
#include "daemon/store/folder.h"
#include "daemon/store/job_rows.h"
#include "daemon/store/link.h"
#include "daemon/store/scene_cache.h"
#include "daemon/store/token_rows.h"

enum {
    TOKEN_CACHE_SLOTS = 256,
    TOMBSTONES = 256,
    KNOWN_SIZE_SLOTS = 1024,
    KNOWN_SCENE_SLOTS = 1024,
    KNOWN_ASSET_LIST_SLOTS = 32,
    MOST_KNOWN_ASSETS = 4096, /* In each. */
    KNOWN_TEXT_SLOTS = 64,
    KNOWN_VIEW_BYTES = 1024,
};

typedef enum {
    PHASE_ACCEPTING, /* Hidden until it is durable. */
    PHASE_ASIDE,     /* Has not ended, and is not the engine's: in the backlog, paused, or waiting to be written. */
    PHASE_RENDER,    /* The engine has it. */
    PHASE_SAVING,    /* Has ended, which is hidden until that is durable. */
    PHASE_ENDED,
} job_phase;

/* Of an image that an expression job has used. */
typedef struct {
    digest key;
    image_size size;
} known_size;

/* The scene that some text has stood for, with a user's files. */
typedef struct {
    digest key, scene;
    size_t asset_count;
} known_scene;

/* Those that the known scene with this key names. One that is also uploaded is listed only if its sender had it as an
 * asset, so a key's count can change. */
typedef struct {
    digest key;
    digest *assets;
    size_t count;
} known_assets;

/* What document_abridge has made of a user's text. */
typedef struct {
    digest key, rest;
    size_t size;
    uint8_t abridged[KNOWN_VIEW_BYTES];
} known_text;

typedef struct account account;
typedef struct lane lane;

/* What a job brings to its first write. */
typedef struct {
    arena memory;
    recipe_text text;   /* With no data if the recipe is among the files. */
    stored_file *files; /* Held. */
    size_t file_count;
    uint64_t bytes; /* Its part of the account's `unwritten_bytes`. */
} job_intake;

struct job_entry {
    job_record record; /* First, so that an id serves as the key. */
    arena memory;
    size_t holds;
    account *owner;
    job_phase phase;
    job_state visible; /* The state that users see, and that it is counted in. */
    lane *lane;        /* Set while the engine has it. */
    job_intake intake;
    const char *channel; /* Set while it is the last on its channel. */
    token_id channel_token;
    bool in_database; /* Written under both locks, as is `deleted`. */
    bool deleted;
    bool is_recent; /* It has changed since it came into memory, so it outranks its row. */
    bool is_unsaved, needs_sync, save_failed;
    uint64_t turn;     /* Its place among all that have been unsaved. */
    bool awaits_queue; /* It is to be queued once it is written. */
    bool holds_recipe; /* Its recipe is in the database, and has been put in files for the converters. */
    bool folder_grew;  /* Since its end, so it must be measured again. */
    bool out_of_time;
    uint64_t counted_paths;
    usec told_at, saved_at; /* Its progress, on the steady clock. */

    /* For the engine. */
    job_view view;
    digest scene_key;
    digest tapes;                /* A held file with its compiled formulas, or empty. */
    device_mask allowed_devices; /* From engine_parse_devices; 0 for any. */
    kiln_error setback;          /* What halted this attempt, or failed the job. */
    job_run run;

    job_watch *end_watches, *stream_watches;
    TAILQ_ENTRY(job_entry) in_recent, in_unsaved;
    LIST_ENTRY(job_entry) in_channels;
};

typedef TAILQ_HEAD(job_list, job_entry) job_list;

/* A user. Accounts last until the daemon stops. */
struct account {
    char name[LIMIT_USER_NAME_BYTES + 1];
    account *next; /* By name. */
    uint64_t jobs[JOB_STATE_COUNT];
    uint64_t accepting;
    unsigned errands, readings;
    uint64_t unwritten_bytes; /* Taken by jobs that the database does not count yet. */
    digest last_files;        /* The `files_key` of a submission, */
    int64_t last_holder;      /* and the serial of a job that has those files. */
    double device_seconds;
    lane *lanes;
    LIST_HEAD(, job_entry) channels;

    job_list recent;       /* In the order of their changes. */
    int64_t stored_change; /* No job that is only in the database has a later one. */
    int64_t hidden_change; /* The first that is still being written, or 0. Streams stop short of it. */
    job_watch *stream_watches;
    job_entry *tombstones[TOMBSTONES]; /* The last jobs deleted, held so that streams can tell of their end. */
    size_t next_tombstone;
};

struct service {
    /* Fixed after the start. */
    file_path root;
    int folder_fd;
    link_key link_key;
    pthread_t keeper, janitor;
    bool has_keeper, has_janitor;

    file_store files; /* Has its own lock. */
    _Atomic usec link_lifetime;
    pthread_mutex_t write_lock;
    database db;

    pthread_mutex_t lock;
    pthread_cond_t keeper_wake, janitor_wake, committed, reading_ended;
    store_settings settings;
    token_id first_token; /* That of admin.token. */
    token_record token_cache[TOKEN_CACHE_SLOTS];
    account *accounts;
    int64_t last_serial, last_change;
    void *jobs; /* A search tree of all in memory. */
    job_list unsaved;
    uint64_t turns_given, turns_served;
    kiln_error save_failure;    /* The last. */
    unsigned errands, readings; /* That are under way. */
    bool stopping, has_committer;
    bool engine_has_room; /* For a job from the backlog, perhaps. */
    LIST_HEAD(, event_stream) streams;
    service_figures figures; /* Those that count up. */
    scene_cache cache;
    known_size known_sizes[KNOWN_SIZE_SLOTS];
    known_assets asset_lists[KNOWN_ASSET_LIST_SLOTS];
    known_text known_texts[KNOWN_TEXT_SLOTS];
    known_scene known_scenes[KNOWN_SCENE_SLOTS];
    engine_state engine;
};

static inline recipe job_recipe(const job_entry *job) {
    return job->record.source;
}

static inline picture_target job_picture_target(const job_entry *job) {
    return (picture_target){job->record.shown.id, job->record.wants_png, !job->record.transient};
}
