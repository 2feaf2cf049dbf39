#include "api/archive.h"
#include "api/await.h"
#include "api/early_npy.h"
#include "api/forms.h"
#include "api/handlers.h"
#include "api/json.h"
#include "api/links.h"
#include "api/reply.h"

#include <string.h>

/* How long the reply to a cancellation waits for the picture to be stored. */
#define CANCEL_WAIT (30 * USEC_PER_SECOND)

static job_request request_of(const exchange *call) {
    return (job_request){
        .document = {call->body.document, call->body.document_size},
        .overrides = call->query.overrides,
        .override_count = call->query.override_count,
        .files = call->body.files,
        .priority = call->query.priority,
        .devices = call->query.devices,
        .channel = call->query.channel,
        .idempotency_key = exchange_header(call, "Idempotency-Key"),
        .expires_in = call->query.expires_in,
        .awaited = call->query.result,
    };
}

static bool submit(exchange *call, const job_request *request, job_receipt *out) {
    const char *key = request->idempotency_key;
    if (key && (!*key || strlen(key) > LIMIT_LABEL_BYTES)) {
        reply_problem(call, MHD_HTTP_BAD_REQUEST, "an Idempotency-Key takes 1 to %d bytes", LIMIT_LABEL_BYTES);
        return false;
    }
    error_list errors = {0};
    bool ok = service_submit(call->jobs, &call->who, request, out, &errors);
    body_free(&call->body);
    return ok || reply_job_errors(call, errors.items, errors.count);
}

static bool get_job(exchange *call, const char *id, job_snapshot *out) {
    kiln_error error;
    return service_get_job(call->jobs, &call->who, id, &call->memory, out, &error) || reply_error(call, &error);
}

static void send_snapshot(exchange *call, unsigned status, const job_snapshot *job) {
    job_scores scores;
    kiln_error error;
    if (service_read_scores(call->jobs, job, &call->memory, &scores, &error)) {
        reply_json(call, status, json_job_with_scores(call, job, &scores));
    } else {
        reply_error(call, &error);
    }
}

static void send_job(exchange *call, unsigned status, const char *id) {
    job_snapshot job;
    if (get_job(call, id, &job)) {
        send_snapshot(call, status, &job);
    }
}

static void add_receipt(exchange *call, const job_receipt *receipt) {
    link_add_location(call, "jobs", receipt->id.text);
    if (receipt->repeated) {
        reply_header(call, "Idempotent-Replayed", "true");
    }
}

void handle_submit(exchange *call) {
    job_request request = request_of(call);
    job_receipt receipt;
    if (submit(call, &request, &receipt)) {
        if (call->query.wait == 0 || await_end(call, receipt.id.text, call->query.wait)) {
            send_job(call, MHD_HTTP_CREATED, receipt.id.text);
        }
        add_receipt(call, &receipt);
    }
}

/* The caller's token may have ended meanwhile. */
void abandon_render(const exchange *call, const char *id) {
    caller daemon = service_administrator(call->jobs);
    kiln_error ignored;
    service_cancel(call->jobs, &daemon, id, &ignored);
}

bool await_rendered(exchange *call, const job_request *request, const char *id, job_snapshot *out) {
    bool is_refused = call->reply.status && !call->reply.is_final; /* By an earlier wait. */
    if (!is_refused && await_end(call, id, USEC_NEVER) && get_job(call, id, out)) {
        /* A cancelled job has a picture too, but a caller who asked for the finished one could not tell them apart. */
        const kiln_error *last = out->warning_count ? &out->warnings[out->warning_count - 1] : NULL;
        bool ran_out = last && last->code == ERROR_TOO_LARGE; /* Of the time that its token allows. */
        return out->state == JOB_DONE || out->error ||
               reply_problem(call, MHD_HTTP_CONFLICT, "the job was cancelled before it was done%s%s",
                             ran_out ? ": " : "", ran_out ? last->message : "");
    }
    if (job_request_is_transient(request)) {
        abandon_render(call, id);
    }
    return false;
}

static void send_outcome(exchange *call, const job_snapshot *job) {
    if (job->state != JOB_DONE) {
        reply_job_errors(call, job->error, 1);
    } else if (call->query.wants_job) {
        send_snapshot(call, MHD_HTTP_OK, job);
    } else if (call->query.archive) {
        archive_send(call, job->id.text, call->query.archive);
    } else {
        send_result(call, job->id.text, call->query.result);
    }
}

void handle_render(exchange *call) {
    job_request request = request_of(call);
    request.caller_waits = true;
    request.needs_awaited = !call->query.archive;
    job_receipt receipt;
    job_snapshot job;
    if (!submit(call, &request, &receipt)) {
        return;
    }
    if (!early_npy_send(call, &request, receipt.id.text) && await_rendered(call, &request, receipt.id.text, &job)) {
        send_outcome(call, &job);
    }
    add_receipt(call, &receipt);
}

void handle_validate(exchange *call) {
    job_request request = request_of(call);
    error_list errors = {0};
    char *text = service_validate(call->jobs, &call->who, &request, &errors);
    if (text) {
        reply_json_text(call, MHD_HTTP_OK, text);
    } else {
        reply_job_errors(call, errors.items, errors.count);
    }
}

void handle_list(exchange *call) {
    job_page page;
    kiln_error error;
    if (service_list_jobs(call->jobs, &call->who, &call->query.listing, &call->memory, &page, &error)) {
        reply_json(call, MHD_HTTP_OK, json_job_page(call, &page));
    } else {
        reply_error(call, &error);
    }
}

void handle_status(exchange *call) {
    if (call->query.wait == 0 || await_end(call, call->id, call->query.wait)) {
        send_job(call, MHD_HTTP_OK, call->id);
    }
}

void handle_delete(exchange *call) {
    reply_removal(call, service_delete);
}

/* The job, or the error of the change that was tried on it. */
static void send_changed(exchange *call, bool changed, const kiln_error *error) {
    if (changed) {
        send_job(call, MHD_HTTP_OK, call->id);
    } else {
        reply_error(call, error);
    }
}

void handle_patch(exchange *call) {
    job_patch patch;
    kiln_error error;
    if (form_read_patch(call, &patch)) {
        send_changed(call, service_patch(call->jobs, &call->who, call->id, &patch, &error), &error);
    }
}

void handle_pause(exchange *call) {
    kiln_error error;
    send_changed(call, service_pause(call->jobs, &call->who, call->id, &error), &error);
}

void handle_resume(exchange *call) {
    kiln_error error;
    send_changed(call, service_resume(call->jobs, &call->who, call->id, &error), &error);
}

void handle_cancel(exchange *call) {
    kiln_error error;
    if (!service_cancel(call->jobs, &call->who, call->id, &error)) {
        reply_error(call, &error);
    } else if (await_end(call, call->id, CANCEL_WAIT)) {
        send_job(call, MHD_HTTP_OK, call->id);
    }
}
