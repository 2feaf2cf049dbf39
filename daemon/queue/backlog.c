#include "daemon/queue/backlog.h"

#include "daemon/engine/engine.h"
#include "daemon/queue/changes.h"
#include "daemon/queue/jobs.h"

#include <stdlib.h>
#include <string.h>

struct lane {
    lane *next;
    job_priority priority;
    device_mask devices;
    bool is_stranded;       /* Its jobs name a device that the daemon has been started without. */
    size_t active, waiting; /* The engine's jobs that are not paused, and those that are queued. */
    job_id last_admitted;
    int64_t *serials; /* The backlog, rising. */
    size_t count, capacity;
};

lane *backlog_lane(service *daemon, account *user, const job_record *record) {
    lane wanted = {.next = user->lanes, .priority = record->shown.priority};
    kiln_error error;
    if (record->wanted_devices && !engine_parse_devices(daemon, record->wanted_devices, &wanted.devices, &error)) {
        wanted.devices = 0;
        wanted.is_stranded = true;
    }
    for (lane *way = user->lanes; way; way = way->next) {
        if (way->priority == wanted.priority && way->devices == wanted.devices &&
            way->is_stranded == wanted.is_stranded) {
            return way;
        }
    }
    lane *way = malloc(sizeof *way);
    if (way) {
        *way = wanted;
        user->lanes = way;
    }
    return way;
}

void backlog_clear(account *user) {
    while (user->lanes) {
        lane *way = user->lanes;
        user->lanes = way->next;
        free(way->serials);
        free(way);
    }
}

static size_t count_before(const lane *way, int64_t serial) {
    size_t low = 0;
    for (size_t high = way->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (way->serials[middle] < serial) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool has_place(const lane *way) {
    return !way->is_stranded && way->active < LANE_PLACES;
}

static void feed_soon(service *daemon, const lane *way) {
    if (way->count && has_place(way)) {
        daemon->engine_has_room = true;
        pthread_cond_signal(&daemon->keeper_wake);
    }
}

bool backlog_add(service *daemon, account *user, const job_record *record, kiln_error *error) {
    lane *way = backlog_lane(daemon, user, record);
    if (!way) {
        return error_no_memory(error);
    }
    if (way->count == way->capacity) {
        size_t capacity = 2 * way->capacity + 64;
        int64_t *serials = reallocarray(way->serials, capacity, sizeof *serials);
        if (!serials) {
            return error_no_memory(error);
        }
        way->serials = serials;
        way->capacity = capacity;
    }
    size_t index = count_before(way, record->serial);
    memmove(way->serials + index + 1, way->serials + index, (way->count++ - index) * sizeof *way->serials);
    way->serials[index] = record->serial;
    feed_soon(daemon, way);
    return true;
}

static void take_out(lane *way, int64_t serial) {
    size_t index = count_before(way, serial);
    if (index < way->count && way->serials[index] == serial) {
        memmove(way->serials + index, way->serials + index + 1, (--way->count - index) * sizeof *way->serials);
    }
}

void backlog_remove(service *daemon, const job_entry *job) {
    lane *way = backlog_lane(daemon, job->owner, &job->record);
    if (way) {
        take_out(way, job->record.serial);
    }
}

void backlog_count(service *daemon, const job_entry *job, int step) {
    lane *way = job->lane;
    way->active += job->visible == JOB_PAUSED ? 0 : (size_t)step;
    way->waiting += job->visible == JOB_QUEUED ? (size_t)step : 0;
    feed_soon(daemon, way);
}

bool backlog_admit(service *daemon, job_entry *job, kiln_error *error) {
    lane *way = backlog_lane(daemon, job->owner, &job->record);
    if (!way) {
        return error_no_memory(error);
    }
    if (way->is_stranded) {
        return error_set(error, ERROR_CONFLICT, "the job names a device that this daemon does not have");
    }
    job->allowed_devices = way->devices;
    if (!job_furnish(daemon, job, error) || !engine_add(daemon, job, error)) {
        return false;
    }
    way->last_admitted = job->record.shown.id;
    job_admitted(daemon, job, way);
    return true;
}

static bool may_pass(const kiln_error *error) {
    return error->code == ERROR_NO_SPACE || error->code == ERROR_NO_MEMORY || error->code == ERROR_SYSTEM;
}

void backlog_enqueue(service *daemon, job_entry *job) {
    const lane *way = backlog_lane(daemon, job->owner, &job->record);
    bool can_wait = job->in_database;
    kiln_error error;
    if (daemon->stopping) {
        return;
    }
    if (!can_wait || (way && way->count == 0 && has_place(way))) {
        if (backlog_admit(daemon, job, &error)) {
            return;
        }
        can_wait = can_wait && may_pass(&error);
    }
    if (!can_wait || !backlog_add(daemon, job->owner, &job->record, &error)) {
        job_fail_aside(daemon, job, &error);
    }
}

static bool feed_from(service *daemon, lane *way, kiln_error *error) {
    int64_t serial = way->serials[0];
    job_entry *job = jobs_hold_first(daemon, job_rows_with_serial(&daemon->db.reader, serial), error);
    if (!job) {
        if (error->code == ERROR_NOT_FOUND) {
            take_out(way, serial);
        }
        return error->code == ERROR_NOT_FOUND;
    }
    bool admitted = backlog_admit(daemon, job, error);
    bool settled = admitted || !may_pass(error);
    if (settled) {
        take_out(way, serial);
    }
    if (settled && !admitted) {
        job_fail_aside(daemon, job, error);
    }
    jobs_release(daemon, job);
    return settled;
}

bool backlog_feed(service *daemon) {
    bool ok = true;
    daemon->engine_has_room = false;
    for (account *user = daemon->accounts; user; user = user->next) {
        for (lane *way = user->lanes; way; way = way->next) {
            kiln_error error;
            if (way->count && has_place(way) && !feed_from(daemon, way, &error)) {
                log_line(LEVEL_WARNING, "a queued job must wait: %s", error.message);
                ok = false;
            }
            feed_soon(daemon, way);
        }
    }
    return ok;
}

/* The lane's last job in the engine shows how long each place in the queue takes. */
static double seconds_for_each(service *daemon, const lane *way) {
    job_entry *last = jobs_find(daemon, &way->last_admitted);
    job_snapshot forecast = {0};
    if (last && last->phase == PHASE_RENDER) {
        engine_forecast(daemon, last, &forecast);
    }
    return forecast.queue_position ? forecast.eta_seconds / (double)forecast.queue_position : 0;
}

void backlog_forecast(service *daemon, account *user, job_record *record, bool in_engine) {
    job_snapshot *shown = &record->shown;
    shown->queue_position += !in_engine;
    for (const lane *way = user->lanes; way; way = way->next) {
        if (way->priority <= shown->priority) {
            shown->queue_position += way->priority < shown->priority ? way->count : count_before(way, record->serial);
            shown->queue_position += in_engine ? 0 : way->waiting;
        }
    }
    const lane *own = in_engine ? NULL : backlog_lane(daemon, user, record);
    if (own) {
        shown->eta_seconds = seconds_for_each(daemon, own) * (double)shown->queue_position;
        shown->waiting_for = own->is_stranded ? "a device that the daemon was started without" : NULL;
    }
}
