/* From a request to a job in the queue. */
#include "daemon/engine/engine.h"
#include "daemon/formulas/intake.h"
#include "daemon/queue/access.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/changes.h"
#include "daemon/queue/jobs.h"
#include "daemon/queue/keeper.h"
#include "daemon/queue/reading.h"
#include "daemon/queue/submission.h"
#include "daemon/store/holdings.h"

#include <inttypes.h>
#include <string.h>

enum {
    SMALL_RECIPE_BYTES = 64 << 10, /* Up to this, a recipe is kept in the database. */
    LONGEST_DEVICE_LIST = 4096,
};

static bool fail_with(error_list *errors, const kiln_error *error) {
    *error_list_add(errors) = *error;
    return false;
}

char *service_validate(service *daemon, const caller *who, const job_request *request, error_list *errors) {
    submission sent = {.daemon = daemon, .who = who, .request = request};
    kiln_error error;
    account *turn = NULL;
    bool ok = (access_check_unlocked(daemon, who, CALLER_VISITOR, &error) && submission_take_uploads(&sent, &error) &&
               reading_begin(daemon, who, sent.text, &turn, &error)) ||
              fail_with(errors, &error);
    ok = ok && (!request->files || submission_read_document(&sent, errors));
    char *filled = ok ? document_with_defaults(sent.text, sent.overrides, sent.override_count, errors) : NULL;
    submission_free(&sent);
    reading_end(daemon, turn);
    return filled;
}

/* ---- Making the job, without the lock ---- */

static bool check_text(const char *text, const char *what, size_t longest, kiln_error *error) {
    return !text || (*text && strlen(text) <= longest) ||
           error_set(error, ERROR_INVALID, "%s must have 1 to %zu bytes", what, longest);
}

/* Fills in what does not depend on the document's meaning. */
static bool begin_job(submission *sent, job_entry *job, kiln_error *error) {
    const job_request *request = sent->request;
    job_record *record = &job->record;
    if (!access_check_unlocked(sent->daemon, sent->who, CALLER_VISITOR, error) ||
        !check_text(request->channel, "a channel's name", LIMIT_LABEL_BYTES, error) ||
        !check_text(request->idempotency_key, "an idempotency key", LIMIT_LABEL_BYTES, error) ||
        !check_text(request->devices, "a list of devices", LONGEST_DEVICE_LIST, error) ||
        !job_check_lifetime(request->expires_in, error) || !submission_take_uploads(sent, error) ||
        (request->devices && !engine_parse_devices(sent->daemon, request->devices, &job->allowed_devices, error))) {
        return false;
    }
    record->shown = (job_snapshot){.id = job_id_generate(), .owner = sent->who->user, .priority = request->priority};
    record->transient = job_request_is_transient(request);
    record->wants_png = request->awaited.format == FORMAT_PNG;
    record->visitor = sent->who->kind == CALLER_VISITOR ? sent->who->token : (token_id){{0}};
    record->wanted_devices = request->devices;
    record->lifetime = request->expires_in;
    record->source.document = sent->text_digest;
    if (request->idempotency_key) {
        record->key = submission_key(sent);
        record->request = submission_fingerprint(sent);
    }
    return true;
}

static bool describe(const submission *sent, job_entry *job, kiln_error *error) {
    job_record borrowed = job->record;
    job_describe(&borrowed, sent->document);
    borrowed.scene = sent->scene;
    borrowed.shown.name = sent->document->name;
    borrowed.shown.metadata = sent->document->metadata;
    borrowed.bytes += job_expected_bytes(&borrowed);
    result_key awaited = sent->request->awaited;
    if (sent->request->needs_awaited && !result_resolve(&borrowed.view, borrowed.shown.frames, &awaited, error)) {
        error->code = ERROR_INVALID;
        return false;
    }
    return job_record_copy(&borrowed, &job->memory, &job->record, error);
}

static void add_held_file(service *daemon, job_intake *intake, const digest *name) {
    intake->files[intake->file_count++] = files_describe(&daemon->files, name);
}

static bool take_recipe(const submission *sent, job_entry *job, kiln_error *error) {
    job_intake *intake = &job->intake;
    recipe *names = &job->record.source;
    recipe_text text = {.document = sent->text};
    if (!recipe_write_manifest(sent->overrides, sent->override_count, sent->files, sent->file_count, &intake->memory,
                               &text.manifest, error)) {
        return false;
    }
    names->manifest = digest_of(text.manifest);
    size_t size = text.document.size + text.manifest.size;
    if (size > SMALL_RECIPE_BYTES) {
        if (!disk_has_room(sent->daemon, size, error) || !recipe_put(&sent->daemon->files, &text, names, error)) {
            return false;
        }
        add_held_file(sent->daemon, intake, &names->document);
        add_held_file(sent->daemon, intake, &names->manifest);
        return true;
    }
    uint8_t *copy = arena_alloc(&intake->memory, text.document.size, 1);
    if (!copy) {
        return error_no_memory(error);
    }
    text.document.data = memcpy(copy, text.document.data, text.document.size);
    intake->text = text;
    job->record.bytes += size;
    return true;
}

static bool take_files(const submission *sent, job_entry *job, kiln_error *error) {
    service *daemon = sent->daemon;
    job_intake *intake = &job->intake;
    intake->files = arena_alloc(&intake->memory, sent->file_count + 2, sizeof *intake->files);
    if (!intake->files) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < sent->file_count; i++) {
        (void)files_hold(&daemon->files, &sent->files[i].sha256, error); /* The submission holds it, so it is there. */
        add_held_file(daemon, intake, &sent->files[i].sha256);
    }
    if (!take_recipe(sent, job, error)) {
        return false;
    }
    return job->record.transient ? job_put_recipe(daemon, job, error)
                                 : files_sync(&daemon->files, intake->files, intake->file_count, error);
}

/* ---- Entering it, with the lock ---- */

static job_entry *hold_by_key(service *daemon, const job_record *record, kiln_error *error) {
    account *user = accounts_get(daemon, record->shown.owner, error);
    if (!user) {
        return NULL;
    }
    job_entry *job = NULL;
    TAILQ_FOREACH(job, &user->recent, in_recent) {
        if (!job->in_database && !job->deleted && strcmp(job->record.key.hex, record->key.hex) == 0) {
            job->holds++;
            return job;
        }
    }
    return jobs_hold_first(daemon, job_rows_with_key(&daemon->db.reader, user->name, &record->key), error);
}

/* Sets the receipt if the key has made a job. If it does not, it has kept the lock since it last looked. */
static bool look_for_repeat(service *daemon, const job_record *record, job_receipt *out, kiln_error *error) {
    while (record->key.hex[0]) {
        job_entry *earlier = hold_by_key(daemon, record, error);
        if (!earlier) {
            return error->code == ERROR_NOT_FOUND;
        }
        bool is_settled = earlier->phase != PHASE_ACCEPTING;
        bool is_same = strcmp(earlier->record.request.hex, record->request.hex) == 0;
        *out = (job_receipt){earlier->record.shown.id, is_settled};
        jobs_release(daemon, earlier);
        if (is_settled) {
            return is_same ||
                   error_set(error, ERROR_INVALID,
                             "this idempotency key came with a different request before; use a new key for each job");
        }
        daemon_wait(daemon, &daemon->committed, USEC_PER_MS);
    }
    return true;
}

static bool check_token(service *daemon, const caller *who, job_record *record, kiln_error *error) {
    const token_record *token = access_find_token(daemon, &who->token, error);
    if (!token) {
        return false;
    }
    record->max_seconds = token->max_seconds;
    const render_settings largest = view_largest_render(&record->view);
    if (token->max_pixels && (uint64_t)largest.width * largest.height > token->max_pixels) {
        error_set(error, ERROR_FORBIDDEN, "the token allows at most %" PRIu64 " pixels; lower the width or the height",
                  token->max_pixels);
        return error_locate(error, "/render");
    }
    return true;
}

static job_entry *last_on_channel(account *user, const caller *who, const char *channel) {
    job_entry *job = channel ? LIST_FIRST(&user->channels) : NULL;
    while (job && (strcmp(job->channel, channel) != 0 || strcmp(job->channel_token.text, who->token.text) != 0)) {
        job = LIST_NEXT(job, in_channels);
    }
    return job;
}

/* A job that has the same files spares looking each of them up. A failure shows at sql_end. */
static bool has_holder(const submission *sent, const account *user) {
    return sent->files_key.hex[0] && strcmp(user->last_files.hex, sent->files_key.hex) == 0 &&
           holdings_job_has_any(&sent->daemon->db.reader, user->last_holder);
}

static bool check_disk(submission *sent, const account *user, job_intake *intake, kiln_error *error) {
    sent->has_holder = has_holder(sent, user);
    size_t held = sent->has_holder ? sent->file_count : 0;
    return sql_end(&sent->daemon->db.reader, error) &&
           account_check_disk(sent->daemon, user, intake->files + held, intake->file_count - held, &intake->bytes,
                              error);
}

static bool check_limits(submission *sent, job_entry *job, kiln_error *error) {
    service *daemon = sent->daemon;
    job_intake *intake = &job->intake;
    account *user = accounts_get(daemon, sent->who->user, error);
    intake->bytes = job->record.bytes;
    return user && check_token(daemon, sent->who, &job->record, error) &&
           engine_check_fits(daemon, &job->record.view, job->allowed_devices, error) &&
           (last_on_channel(user, sent->who, sent->request->channel) || account_check_queue(daemon, user, error)) &&
           check_disk(sent, user, intake, error);
}

static void take_channel(const submission *sent, job_entry *job, const char *channel) {
    job_entry *replaced = last_on_channel(job->owner, sent->who, channel);
    if (replaced) {
        replaced->holds++;
        job_leave_channel(replaced);
        job_stop(sent->daemon, replaced);
        jobs_release(sent->daemon, replaced);
    }
    job->channel = channel;
    job->channel_token = sent->who->token;
    LIST_INSERT_HEAD(&job->owner->channels, job, in_channels);
}

/* For a job in the table. A transient one is first written when it has ended. */
static bool accept_job(service *daemon, job_entry *job, kiln_error *error) {
    job->owner->unwritten_bytes += job->intake.bytes;
    job->record.serial = ++daemon->last_serial;
    job->record.shown.created = clock_wall();
    job_renumber(daemon, job);
    if (job->record.transient) {
        job_accepted(daemon, job);
        return true;
    }
    job->owner->accepting++;
    /* Once it is in the database it is accepted, whatever has become of a later write. */
    if (keeper_commit(daemon, job, error) || job->in_database) {
        return true;
    }
    job->owner->accepting--;
    job->deleted = true;
    return false;
}

/* Takes the job, if it is not a repeat and is within the limits. */
static bool enter(submission *sent, job_entry **made, job_receipt *out, kiln_error *error) {
    service *daemon = sent->daemon;
    job_entry *job = *made;
    const char *channel = sent->request->channel ? arena_strdup(&job->memory, sent->request->channel) : NULL;
    if (sent->request->channel && !channel) {
        return error_no_memory(error);
    }
    pthread_mutex_lock(&daemon->lock);
    bool ok = look_for_repeat(daemon, &job->record, out, error) &&
              (out->repeated || (check_limits(sent, job, error) && jobs_add(daemon, job, error)));
    if (ok && !out->repeated) {
        *made = NULL;
        out->id = job->record.shown.id;
        if (channel) {
            take_channel(sent, job, channel);
        }
        ok = accept_job(daemon, job, error);
        if (!sent->has_holder) {
            job->owner->last_files = sent->files_key;
            job->owner->last_holder = job->record.serial;
        }
        jobs_release(daemon, job);
    }
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}

static bool read_document(submission *sent, job_entry *job, error_list *errors) {
    account *turn = NULL;
    kiln_error error;
    bool ok = (reading_begin(sent->daemon, sent->who, sent->text, &turn, &error) || fail_with(errors, &error)) &&
              submission_read_document(sent, errors) && formulas_take_tapes(sent, job, errors);
    reading_end(sent->daemon, turn);
    return ok;
}

/* A retry is answered first, since the limits may have been reached or an asset deleted since. */
static bool submit(submission *sent, job_entry **made, job_receipt *out, error_list *errors) {
    service *daemon = sent->daemon;
    job_entry *job = *made;
    kiln_error error;
    bool ok = begin_job(sent, job, &error);
    if (ok && sent->request->idempotency_key) {
        pthread_mutex_lock(&daemon->lock);
        ok = look_for_repeat(daemon, &job->record, out, &error);
        pthread_mutex_unlock(&daemon->lock);
    }
    if (!ok || out->repeated) {
        return ok || fail_with(errors, &error);
    }
    return read_document(sent, job, errors) &&
           ((describe(sent, job, &error) && disk_has_room(daemon, job->record.bytes, &error) &&
             take_files(sent, job, &error) && enter(sent, made, out, &error)) ||
            fail_with(errors, &error));
}

bool service_submit(service *daemon, const caller *who, const job_request *request, job_receipt *out,
                    error_list *errors) {
    submission sent = {.daemon = daemon, .who = who, .request = request};
    kiln_error error;
    job_entry *job = job_new(&error);
    *out = (job_receipt){0};
    bool ok = job ? submit(&sent, &job, out, errors) : fail_with(errors, &error);
    job_free(daemon, job);
    submission_free(&sent);
    return ok;
}
