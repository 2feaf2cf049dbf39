/* The commands that send a job. */
#include "clients/kiln/actions.h"
#include "clients/kiln/fetch.h"
#include "clients/kiln/private_daemon.h"
#include "clients/kiln/send.h"
#include "clients/kiln/terminal.h"

/* Up to this, rendering again after a restart costs less than syncing every job to disk. */
#define MOST_TRANSIENT_PATHS 0x1p26

enum {
    SECONDS_KEPT_WHEN_SAVED = 600,
    SECONDS_KEPT_WHEN_ABANDONED = 86400,
};

typedef struct {
    const command_line *line;
    parcel sent;
    output plan;
    remote_job job;
    private_daemon daemon;
    send_manner manner;
} rendering;

static bool is_small(const job_document *document) {
    const render_settings *render = document ? &document->view.render : NULL;
    return render && document->frames.kind == FRAMES_NONE &&
           (double)render->width * render->height * render->samples <= MOST_TRANSIENT_PATHS;
}

static bool wants_only_scores(const rendering *self) {
    return self->plan.kind == OUTPUT_UNDECIDED && self->sent.document && self->sent.document->view.formulas.is_scored;
}

static bool find_server(rendering *self) {
    connection *link = self->job.link;
    const char *const *values = self->line->values;
    bool is_private = values[OPTION_PRIVATE] || (link->server.is_guessed && !connection_probe(link));
    self->manner.stores_files = !is_private && !values[OPTION_NO_STORE];
    self->manner.is_transient = !values[OPTION_EXPIRES_IN] && is_small(self->sent.document);
    if (!is_private) {
        return true;
    }
    if (!values[OPTION_PRIVATE]) {
        note("No server is running, so this render has a daemon of its own");
    }
    link->patience_seconds = 0; /* Nothing would start it again. */
    return private_daemon_start(&self->daemon, values[OPTION_DEVICES], &link->server);
}

static bool send_and_fetch(rendering *self) {
    remote_job *job = &self->job;
    job->id[0] = 0;
    job->is_lost = false;
    job->may_be_lost = self->manner.is_transient;
    return send_job(job->link, &self->sent, self->line, self->manner, &job->latest) && job_adopt(job) &&
           (wants_only_scores(self) || fetch_results(job, &self->plan, self->line->operands[0], true)) &&
           job_await_end(job);
}

/* A visitor may not ask for this, which does no harm. */
static void let_expire(const rendering *self, int seconds) {
    if (!self->manner.is_transient && !self->line->values[OPTION_EXPIRES_IN]) {
        char body[32];
        size_t size = (size_t)snprintf(body, sizeof body, "{\"expires_in\": %d}", seconds);
        const target path = target_of("/v1/jobs/%s", self->job.id);
        reply answer = {0};
        (void)http_exchange(self->job.link, &path, (request){"PATCH", {(uint8_t *)body, size}, .is_optional = true},
                            &answer);
        reply_free(&answer);
    }
}

/* After Ctrl-C or a wrong choice of output, nobody will take the result. After any other failure, it is kept. */
static void abandon(rendering *self) {
    if (!*self->job.id || self->daemon.pid) {
        return;
    }
    bool by_signal = interrupt_is_pending();
    if (by_signal || terminal_status() == STATUS_USAGE) {
        interrupt_accept();
        self->job.link->patience_seconds = 0;
        if (job_act(&self->job, "cancel") && by_signal) {
            print_json(self->job.latest.text);
            fail(STATUS_INTERRUPTED, "job %s is %s", self->job.id, json_text(self->job.latest.json, "state"));
        }
        let_expire(self, SECONDS_KEPT_WHEN_ABANDONED);
    } else if (!self->manner.is_transient) {
        note("To try again without rendering again: kiln get %s", self->job.id);
    }
}

static void print_outcome(const rendering *self, double seconds) {
    const cJSON *score = NULL;
    cJSON_ArrayForEach(score, cJSON_GetObjectItem(self->job.latest.json, "scores")) {
        if (!self->line->values[OPTION_JSON] && strcmp(self->plan.path, "-") != 0) {
            print_line("%.9g", cJSON_GetNumberValue(score));
        }
    }
    if (*self->plan.path) {
        note("Saved %s in %s", self->plan.path, duration_of(seconds).text);
    }
}

static bool render(rendering *self) {
    double start = seconds_now();
    if (!parcel_gather(&self->sent, self->line) || !output_plan(self->line, &self->plan)) {
        return false;
    }
    const parcel_file *frame =
        self->plan.kind == OUTPUT_FOLDER ? parcel_find_frame(&self->sent, self->plan.path) : NULL;
    if (frame || parcel_has_file(&self->sent, self->plan.path)) {
        return fail(STATUS_USAGE, "%s is one of the job's own files; choose another output",
                    frame ? frame->path : self->plan.path);
    }
    interrupt_catch();
    bool ok = find_server(self) && send_and_fetch(self);
    if (!ok && self->job.is_lost) {
        self->manner.is_transient = false;
        ok = send_and_fetch(self);
    }
    if (!ok) {
        abandon(self);
    }
    if (!ok || !job_report(&self->job, false)) {
        return false;
    }
    if (!self->plan.has_frames) {
        let_expire(self, SECONDS_KEPT_WHEN_SAVED);
    }
    print_outcome(self, seconds_now() - start);
    return true;
}

bool act_render(connection *link, const command_line *line) {
    rendering self = {.line = line, .job.link = link};
    bool ok = render(&self);
    private_daemon_stop(&self.daemon);
    reply_free(&self.job.latest);
    parcel_free(&self.sent);
    return ok;
}

bool act_submit(connection *link, const command_line *line) {
    parcel sent = {0};
    remote_job job = {.link = link};
    bool ok = parcel_gather(&sent, line);
    interrupt_catch();
    ok = ok &&
         send_job(link, &sent, line, (send_manner){.stores_files = !line->values[OPTION_NO_STORE]}, &job.latest) &&
         job_adopt(&job);
    if (ok && line->values[OPTION_JSON]) {
        print_json(job.latest.text);
    } else if (ok) {
        print_line("%s", job.id);
    }
    reply_free(&job.latest);
    parcel_free(&sent);
    return ok;
}
