#include "daemon/engine/shelved.h"

#include "daemon/engine/lifecycle.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/changes.h"
#include "daemon/queue/jobs.h"
#include "daemon/store/shelf.h"

bool shelved_survey(const char *root, const job_record *record, films_purpose purpose, stored_work *out,
                    kiln_error *error) {
    uint64_t frame_steps = line_frame_steps(job_work_of(&record->view)->line(record));
    shelf_survey found = {0};
    bool ok = shelf_look(root, &record->shown.id, frame_steps, purpose == FILMS_TO_RENDER_ON, &found, error);
    out->steps = found.parts;
    out->frames = found.frames;
    out->next_number = found.next_pack;
    memcpy(out->model, found.model, sizeof out->model);
    for (const step_span *done = found.frames.items; ok && done < found.frames.items + found.frames.count; done++) {
        ok = span_list_add(&out->steps, (step_span){done->begin * frame_steps, done->end * frame_steps}, error);
    }
    (void)span_list_tidy(&out->steps);
    return ok;
}

static void show_frames(job_entry *job) {
    const span_list *done = &job->run.done_frames;
    job->record.shown.frames_done = (uint32_t)span_list_steps(done);
    job->record.shown.frames_ready = done->count && !done->items[0].begin ? (uint32_t)done->items[0].end : 0;
    job_notify_frames(job, done);
}

void shelved_note_survey(const service *daemon, job_entry *job, stored_work *stored) {
    span_list_free(&job->run.done_frames);
    job->run.done_frames = stored->frames;
    stored->frames = (span_list){0};
    job->run.shelved_bytes = folder_bytes(path_in_job(daemon->root.text, &job->record.shown.id, "").text);
    show_frames(job);
}

/* What was set aside at its submission is an estimate. */
bool shelved_check_room(service *daemon, job_entry *job, kiln_error *error) {
    bool has_outgrown = job->run.shelved_bytes >= job->record.bytes;
    if (has_outgrown) {
        job_grew(daemon, job, job->run.shelved_bytes - job->record.bytes);
    }
    uint64_t next_frame_bytes = job->run.shelved_bytes / (job->record.shown.frames_done + 1);
    return shelved_is_complete(job) ||
           ((!has_outgrown || account_check_disk(daemon, job->owner, NULL, 0, &next_frame_bytes, error)) &&
            disk_check_room(daemon, 0, error));
}

void shelved_note_report(service *daemon, job_entry *job, const shelf_report *report) {
    kiln_error error;
    job->run.shelved_bytes += report->bytes;
    bool ok = span_list_add(&job->run.done_frames, report->frames, &error);
    (void)span_list_tidy(&job->run.done_frames);
    show_frames(job);
    if (!job->deleted && !(ok && shelved_check_room(daemon, job, &error))) {
        job_set_back(daemon, job, &error);
    }
    job->saved_at = 0; /* After a restart, its row is all that tells of its frames until the engine has it again. */
    job_progressed(daemon, job, 0);
}
