/* The commands that take a job's id. Ctrl-C leaves the job alone. */
#include "clients/kiln/actions.h"
#include "clients/kiln/fetch.h"
#include "clients/kiln/terminal.h"

static bool tell_state(const remote_job *job) {
    note("Job %s is %s", job->id, json_text(job->latest.json, "state"));
    return true;
}

bool act_watch(connection *link, const command_line *line) {
    remote_job job = {.link = link};
    interrupt_catch();
    bool ok = job_find(&job, line->operands[0]) && job_await_end(&job) && job_report(&job, false) && tell_state(&job);
    reply_free(&job.latest);
    return ok;
}

/* Of a job that had been cancelled already, the user must mean the part that there is. */
bool act_get(connection *link, const command_line *line) {
    remote_job job = {.link = link};
    output plan;
    interrupt_catch();
    bool ok = job_find(&job, line->operands[0]) && output_plan(line, &plan);
    bool is_partial = ok && job_is(&job, "cancelled");
    ok = ok && fetch_results(&job, &plan, target_of("%.8s", job.id).text, !is_partial) && job_report(&job, is_partial);
    if (ok && is_partial) {
        warn("warning: the job was cancelled, so its result is unfinished");
    }
    if (ok) {
        note("Saved %s", plan.path);
    }
    reply_free(&job.latest);
    return ok;
}

bool act_control(connection *link, const command_line *line) {
    remote_job job = {.link = link};
    bool ok = job_find(&job, line->operands[0]) && job_act(&job, commands[line->command].name) && tell_state(&job);
    if (ok) {
        print_json(job.latest.text);
    }
    reply_free(&job.latest);
    return ok;
}

bool act_delete(connection *link, const command_line *line) {
    remote_job job = {.link = link};
    bool ok = true;
    for (size_t i = 0; ok && i < line->operand_count; i++) {
        ok = job_find(&job, line->operands[i]);
        const target path = target_of("/v1/jobs/%s", job.id);
        ok = ok && http_call(link, &path, (request){.method = "DELETE"}, &job.latest);
    }
    if (ok) {
        print_json("{}");
    }
    reply_free(&job.latest);
    return ok;
}
