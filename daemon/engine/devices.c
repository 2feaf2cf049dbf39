#include "daemon/engine/devices.h"

#include "core/base/integers.h"
#include "core/denoise/denoise.h"
#include "daemon/engine/dispatcher.h"
#include "daemon/engine/pool.h"
#include "daemon/engine/supervisor.h"
#include "daemon/engine/work.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define GPU_OVERHEAD_BYTES (UINT64_C(1) << 30) /* For the driver and the worker's context. */
#define SHORTAGE_MEMORY USEC_PER_SECOND        /* After this long, a job tries again. */
#define MIB (UINT64_C(1) << 20)

static file_path drain_mark(const service *daemon, const worker *self) {
    char name[sizeof "drained-" + sizeof self->spec.name];
    (void)snprintf(name, sizeof name, "drained-%.*s", (int)sizeof self->spec.name, self->spec.name);
    return path_join(daemon->root.text, name);
}

void devices_restore(service *daemon) {
    for (worker *self = daemon->engine.workers; self < daemon->engine.workers + daemon->engine.worker_count; self++) {
        self->drained = access(drain_mark(daemon, self).text, F_OK) == 0;
    }
}

static bool is_given_up(const service *daemon, const worker *self) {
    return daemon->engine.settings.yield_gpus && self->neighbours.in_use;
}

bool devices_wanted_off(const service *daemon, const worker *self) {
    return self->drained || is_given_up(daemon, self) || daemon->stopping ||
           (self->process.pid && !self->spec.is_remote && self->threads != daemon->engine.settings.cpu_threads);
}

uint64_t devices_host_bytes(const service *daemon) {
    uint64_t set = daemon->engine.settings.host_memory_bytes;
    return set ? set : (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
}

static unsigned other_cpu_workers(const service *daemon, const worker *self) {
    unsigned count = 0;
    for (const worker *each = daemon->engine.workers; each < daemon->engine.workers + daemon->engine.worker_count;
         each++) {
        count += each != self && each->spec.kind == DEVICE_CPU && !each->spec.is_remote;
    }
    return count;
}

static uint64_t gpu_overhead(uint64_t total_bytes) {
    return lesser(GPU_OVERHEAD_BYTES, total_bytes / 4);
}

/* Until a GPU's worker has started, only the settings limit it. A remote one has its allocation to itself. */
static uint64_t capacity_of(const service *daemon, const worker *self) {
    uint64_t total = self->info.memory_bytes ? self->info.memory_bytes : UINT64_MAX;
    if (self->spec.is_remote) {
        return total == UINT64_MAX ? total : total - (self->spec.kind == DEVICE_CPU ? total / 2 : gpu_overhead(total));
    }
    if (self->spec.kind == DEVICE_CPU) {
        return lesser(devices_host_bytes(daemon), total) / (1 + other_cpu_workers(daemon, self));
    }
    uint64_t set = daemon->engine.settings.gpu_memory_bytes;
    return lesser(set ? set : UINT64_MAX, total - gpu_overhead(total));
}

void devices_update_plan(const service *daemon, worker *self) {
    device_plan *plan = self->plan;
    bool is_sound = self->spec.is_remote ? self->state == WORKER_READY : self->proven && self->state <= WORKER_READY;
    plan->is_clearing = self->abandoned_seats != 0;
    plan->usable = is_sound && !devices_wanted_off(daemon, self);
    plan->asleep = self->state != WORKER_READY;
    plan->capacity_bytes = capacity_of(daemon, self);
    plan->room_bytes =
        lesser(plan->capacity_bytes, clock_steady() < self->room_known_until ? self->room_bytes : UINT64_MAX);
}

void devices_note_shortage(worker *self, const frame_plan *frame, uint64_t free_bytes) {
    uint64_t wanted = scheduler_bytes_in_use(self->plan, NULL);
    uint64_t own = frame->scene_bytes[self->spec.kind] + frame->render_bytes[self->spec.kind];
    self->room_bytes = wanted - own + lesser(free_bytes, own - 1);
    self->room_known_until = clock_steady() + SHORTAGE_MEMORY;
}

bool devices_check_fits(const service *daemon, const frame_plan *frame, kiln_error *error) {
    const worker *largest = NULL;
    for (size_t i = 0; i < daemon->engine.worker_count; i++) {
        const worker *self = &daemon->engine.workers[i];
        uint64_t capacity = capacity_of(daemon, self);
        if (!device_mask_has(frame->devices, i) || (frame->model && strcmp(frame->model, self->plan->model) != 0)) {
            continue;
        }
        if (frame->scene_bytes[self->spec.kind] + frame->render_bytes[self->spec.kind] <= capacity) {
            return true;
        }
        largest = largest && capacity_of(daemon, largest) >= capacity ? largest : self;
    }
    if (!largest) {
        return true;
    }
    double scene = ceil((double)frame->scene_bytes[largest->spec.kind] / MIB);
    double render = ceil((double)frame->render_bytes[largest->spec.kind] / MIB);
    return error_set(
        error, ERROR_TOO_LARGE,
        "the job needs %.0f MiB of memory, %.0f MiB of it for its pixels, and the most that a device offers is "
        "%.0f MiB on %s; lower the width and height%s",
        scene + render, render, floor((double)capacity_of(daemon, largest) / MIB), largest->spec.name,
        scene > 0 ? ", or simplify the scene" : "");
}

uint64_t devices_least_capacity(const service *daemon, device_mask mask, device_kind kind) {
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < daemon->engine.worker_count; i++) {
        const worker *self = &daemon->engine.workers[i];
        if (device_mask_has(mask, i) && self->spec.kind == kind) {
            least = lesser(least, capacity_of(daemon, self));
        }
    }
    return least;
}

bool engine_check_fits(const service *daemon, const job_view *view, device_mask mask, kiln_error *error) {
    const render_settings largest = view_largest_render(view);
    if (view->render.denoise && !denoise_check(&largest, devices_host_bytes(daemon), error)) {
        return error_locate(error, "/render/denoise");
    }
    frame_plan frame = {.devices = mask ? mask : ALL_DEVICES};
    for (int kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        frame.render_bytes[kind] = job_work_of(view)->render_bytes(kind, view);
    }
    return devices_check_fits(daemon, &frame, error) || error_locate(error, "/render");
}

/* The workers that one name stands for. */
static device_mask mask_named(const service *daemon, const char *name, size_t length) {
    device_mask mask = 0;
    for (size_t i = 0; i < daemon->engine.worker_count; i++) {
        const char *own = daemon->engine.workers[i].spec.name;
        bool matches = strncmp(own, name, length) == 0 && (own[length] == '\0' || own[length] == '.');
        mask |= (device_mask)matches << i;
    }
    return mask;
}

bool engine_parse_devices(const service *daemon, const char *names, device_mask *mask, kiln_error *error) {
    *mask = 0;
    for (const char *at = names + strspn(names, ", "); *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ", ");
        device_mask named = mask_named(daemon, at, length);
        if (!named) {
            return error_set(error, ERROR_INVALID, "there is no device \"%.*s\"; /v1/devices lists them, such as %s",
                             (int)lesser(length, 40), at, daemon->engine.workers[0].spec.name);
        }
        *mask |= named;
        at += length;
    }
    return true;
}

static bool drain_worker(service *daemon, worker *self, bool drain, kiln_error *error) {
    file_path mark = drain_mark(daemon, self);
    if (drain ? !file_write(mark.text, NULL, 0, false, error)
              : unlink(mark.text) != 0 && errno != ENOENT && !error_from_errno(error, "cannot end the draining")) {
        return false;
    }
    log_line(LEVEL_INFO, "device %s is %s", self->spec.name, drain ? "drained" : "back in service");
    self->drained = drain;
    if (!drain) {
        supervisor_pardon(self);
    }
    return true;
}

bool engine_drain(service *daemon, const char *name, bool drain, kiln_error *error) {
    device_mask mask = mask_named(daemon, name, strlen(name));
    bool ok = mask || error_set(error, ERROR_NOT_FOUND, "there is no such device; /v1/devices lists them");
    for (size_t i = 0; ok && i < daemon->engine.worker_count; i++) {
        ok = !device_mask_has(mask, i) || drain_worker(daemon, &daemon->engine.workers[i], drain, error);
    }
    dispatcher_wake(daemon);
    return ok;
}

/* A failure shows only once it is counted and its jobs are free, so that a pardon cannot come too early. */
static const char *state_name(const service *daemon, const worker *self) {
    bool has_jobs = scheduler_seats_in_use(self->plan) > 0;
    if (self->drained) {
        return self->process.pid ? "draining" : "drained";
    }
    if (is_given_up(daemon, self)) {
        return self->process.pid ? "draining" : "yielded";
    }
    if (self->state == WORKER_FAILED) {
        return supervisor_is_out_of_service(self) ? "out_of_service" : "failed";
    }
    if (self->state == WORKER_DYING && !self->was_ready) {
        return "starting";
    }
    if (self->state == WORKER_READY || self->state == WORKER_RETIRING || self->state == WORKER_DYING) {
        return has_jobs ? "busy" : "idle";
    }
    if (pool_is_pending(self)) {
        return "pending";
    }
    return self->state == WORKER_STARTING || !(self->proven || self->spec.is_remote) ? "starting" : "asleep";
}

static bool take_snapshot(const service *daemon, const worker *self, arena *memory, device_snapshot *out) {
    job_id *jobs = arena_alloc(memory, SEATS_PER_DEVICE, sizeof *jobs);
    bool has_error = self->failure.code && self->state != WORKER_DYING;
    *out = (device_snapshot){.name = self->spec.name,
                             .model = arena_strdup(memory, self->info.model),
                             .state = state_name(daemon, self),
                             .error = has_error ? arena_strdup(memory, self->failure.message) : NULL,
                             .drained = self->drained,
                             .memory_bytes = self->info.memory_bytes,
                             .scene_bytes = self->scene_bytes,
                             .reserved_bytes = scheduler_bytes_in_use(self->plan, NULL),
                             .busy_seconds = self->busy_seconds,
                             .failures = self->failures,
                             .jobs = jobs,
                             .pid = self->process.connected ? self->process.pid : 0,
                             .is_remote = self->spec.is_remote,
                             .slurm_job = self->allocation.job,
                             .slurm_node = *self->allocation.node ? arena_strdup(memory, self->allocation.node) : NULL};
    for (unsigned seat = 0; jobs && seat < SEATS_PER_DEVICE; seat++) {
        const job_entry *job = supervisor_job_on(self, seat);
        if (job && !job->deleted) {
            jobs[out->job_count++] = job->record.shown.id;
        }
    }
    return jobs && out->model && (out->error || !has_error);
}

device_snapshot *engine_list_devices(service *daemon, arena *memory, size_t *count, kiln_error *error) {
    device_snapshot *devices = arena_alloc(memory, daemon->engine.worker_count, sizeof *devices);
    bool ok = devices != NULL;
    for (size_t i = 0; ok && i < daemon->engine.worker_count; i++) {
        ok = take_snapshot(daemon, &daemon->engine.workers[i], memory, &devices[i]);
    }
    if (!ok) {
        error_no_memory(error);
        return NULL;
    }
    *count = daemon->engine.worker_count;
    return devices;
}
