#include "daemon/children/parent.h"
#include "daemon/slurm/berth.h"
#include "daemon/slurm/ferry.h"

#include <stdlib.h>
#include <unistd.h>

/* Not before the seat has done something: one that the daemon has given up must leave nothing in the job's folder. */
static bool open_shelf(passage *self, kiln_error *error) {
    const begin_order *order = &self->order;
    if (self->has_shelf || !job_is_shelved(&order->view)) {
        return true;
    }
    self->has_shelf = true;
    return shelf_writer_open(&self->shelf, self->owner->root, &order->target.job, order->film,
                             self->owner->device.model, order->target.durable, error);
}

/* Gives the size of the record at the front of the bytes, or 0 if it is not whole. */
static size_t measure_record(byte_span rest, uint32_t *frame) {
    shelf_record head;
    if (rest.size < sizeof head) {
        return 0;
    }
    memcpy(&head, rest.data, sizeof head);
    *frame = head.frame;
    return shelf_record_size(&head, rest.size);
}

static bool shelve(passage *self, byte_span records, kiln_error *error) {
    shelf_place places[SHELF_MOST_IN_GROUP];
    size_t count = 0;
    for (size_t at = 0, size = 0; at < records.size; at += size) {
        uint32_t frame = 0;
        size = measure_record((byte_span){records.data + at, records.size - at}, &frame);
        if (!size || count == SHELF_MOST_IN_GROUP || frame >= job_frame_count(&self->order.view)) {
            return error_set(error, ERROR_SYSTEM, "a file of frames came damaged");
        }
        places[count++] = (shelf_place){frame, self->shelf_end + at, size};
    }
    if (!shelf_write(&self->shelf, self->shelf_end, records, error)) {
        return false;
    }
    self->shelf_end += records.size;
    if (!shelf_commit(&self->shelf, places, count, error)) {
        return false;
    }
    message report = {.kind = REPORT_FRAMES, .seat = self->seat, .shelved.bytes = records.size};
    for (size_t next = 0; next < count; report.shelved.bytes = 0) {
        report.shelved.frames = shelf_next_run(places, count, &next);
        parent_send(&report);
    }
    return true;
}

static bool land_frames(passage *self, const char *path, kiln_error *error) {
    byte_span records = {0};
    bool ok = file_map(path, &records, error) && shelve(self, records, error);
    file_unmap(&records);
    return ok;
}

static bool land_file(const passage *self, const char *from, const char *name, kiln_error *error) {
    const char *root = self->owner->root;
    const picture_target *target = &self->order.target;
    file_path to = path_in_job(root, &target->job, name);
    bool durable = target->durable && strcmp(to.text, path_of_preview(root, &target->job).text) != 0;
    return spool_copy(from, to.text, durable, error) && (!durable || file_sync(path_join(root, "jobs").text, error));
}

static bool is_plain_name(const char *name) {
    return memchr(name, '\0', FILE_NAME_BYTES) && *name && *name != '.' && !strchr(name, '/');
}

bool landing_take(passage *self, const file_report *file, kiln_error *error) {
    const char *root = self->owner->root;
    const job_id *job = &self->order.target.job;
    if (file->change == FILE_OF_FRAMES ? !job_is_shelved(&self->order.view) : !is_plain_name(file->name)) {
        return error_set(error, ERROR_SYSTEM, "the worker reported a file that the job cannot have");
    }
    if (file->change == FILE_REMOVED) {
        unlink(path_in_job(root, job, file->name).text);
        return true;
    }
    result_name name = berth_out_name(file->number);
    file_path from = path_join(self->berth.text, name.text);
    bool ok = spool_await_file(self->berth.text, name.text, self->owner->patience, error) && open_shelf(self, error) &&
              (file->change == FILE_OF_FRAMES ? land_frames(self, from.text, error)
                                              : land_file(self, from.text, file->name, error));
    unlink(from.text);
    return ok || access(path_in_job(root, job, "").text, F_OK) != 0; /* Then the job has been deleted. */
}

void landing_end(passage *self) {
    if (self->has_shelf) {
        shelf_writer_close(&self->shelf, self->shelf_end);
    }
}
