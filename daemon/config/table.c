#include "daemon/config/table.h"

#include "core/base/limits.h"
#include "core/scene/names.h"
#include "daemon/machine/device_list.h"

#include <assert.h>
#include <string.h>

#define FIELD(name) .offset = offsetof(settings, name), .size = sizeof(((settings *)0)->name)

// clang-format off
const setting setting_table[] = {
    {"listen", "Network", &SETTING_ADDRESS, FIELD(http.listen), "127.0.0.1:7310", .needs_restart = true,
     .help = "Where to answer. Port 0 takes a free port, and an IPv6 host goes in brackets."},
    {"no_auth", NULL, &SETTING_SWITCH, FIELD(http.no_auth), "no", .needs_restart = true,
     .help = "Answer without a token, as the administrator. Only on a loopback address."},
    {"tls_certificate", NULL, &SETTING_PATH, FIELD(http.tls_certificate), "none", "none",
     .help = "Speak HTTPS with this PEM certificate chain. Turning TLS on or off needs a restart."},
    {"tls_key", NULL, &SETTING_PATH, FIELD(http.tls_key), "none", "none",
     .help = "The certificate's private key, in PEM with no passphrase."},
    {"public_url", NULL, &SETTING_URL, FIELD(http.public_url), "none", "none",
     .help = "The URL by which users reach the daemon through a proxy, perhaps with a path."},
    {"cors_origins", NULL, &SETTING_ORIGINS, FIELD(http.cors_origins), "none", "none",
     .help = "The web sites whose pages may call the API, such as https://lab.example.org."},
    {"request_timeout", NULL, &SETTING_DURATION, FIELD(http.request_timeout), "60 s", .least = 100 * USEC_PER_MS,
     .needs_restart = true, .help = "Close a connection that takes longer to send a request's head, or 64 KiB of its body."},

    {"data", "Storage", &SETTING_PATH, FIELD(store.data_folder), "auto", "auto", .needs_restart = true,
     .help = "The folder of jobs and admin.token. auto is raykiln in $XDG_STATE_HOME or ~/.local/state."},
    {"cache_size", NULL, &SETTING_SIZE, FIELD(store.cache_bytes), "16 GiB",
     .help = "Disk for imported scenes that no job needs."},
    {"reserved_disk", NULL, &SETTING_SIZE, FIELD(store.reserved_bytes), "256 MiB", "none",
     .help = "Refuse new work while the disk has less than this free."},
    {"user_disk", NULL, &SETTING_SIZE, FIELD(store.user_disk_bytes), "100 GiB", "none",
     .help = "The most disk for each user's jobs and assets."},
    {"user_queued_jobs", NULL, &SETTING_COUNT, FIELD(store.user_queued_jobs), "10000", "none",
     .help = "The most jobs of each user that have not ended."},
    {"result_lifetime", NULL, &SETTING_DURATION, FIELD(store.result_lifetime), "none", "none",
     .help = "Remove a job this long after its end. none keeps it until its owner deletes it."},
    {"transient_lifetime", NULL, &SETTING_DURATION, FIELD(store.transient_lifetime), "10 min",
     .help = "Remove a transient job this long after its end."},
    {"asset_lifetime", NULL, &SETTING_DURATION, FIELD(store.asset_lifetime), "30 d", "none",
     .help = "Remove an asset this long after its last use."},
    {"link_lifetime", NULL, &SETTING_DURATION, FIELD(store.link_lifetime), "1 d", .least = USEC_PER_SECOND,
     .help = "How long a signed link works."},

    {"devices", "Devices", &SETTING_LIST, FIELD(engine.devices), "auto", "auto", .needs_restart = true,
     .help = "Such as cuda:0,cuda:1 or cpu. auto is every GPU, or else cpu, and none leaves all to Slurm."},
    {"gpu_memory", NULL, &SETTING_SIZE, FIELD(engine.gpu_memory_bytes), "none", "none",
     .help = "The most memory for scenes and films in each GPU's worker."},
    {"host_memory", NULL, &SETTING_SIZE, FIELD(engine.host_memory_bytes), "auto", "auto",
     .help = "The same for all CPU workers together, and as much again for all converters. auto is half the machine's."},
    {"cpu_threads", NULL, &SETTING_COUNT, FIELD(engine.cpu_threads), "auto", "auto", .most = 4096,
     .help = "The threads of each worker and converter. auto is one for each core."},
    {"yield_gpus", NULL, &SETTING_SWITCH, FIELD(engine.yield_gpus), "no",
     .help = "Leave a GPU while another program computes on it."},
    {"idle_exit", NULL, &SETTING_DURATION, FIELD(engine.idle_exit), "5 min", "none",
     .help = "End a worker that has had no job for this long, which empties its card."},
    {"checkpoint_interval", NULL, &SETTING_DURATION, FIELD(engine.checkpoint_interval), "8 s", .least = USEC_PER_MS,
     .help = "How often a running job's film is saved."},
    {"hang_limit", NULL, &SETTING_DURATION, FIELD(engine.hang_limit), "60 s", .least = USEC_PER_MS,
     .help = "Replace a worker that is silent for this long while it traces."},
    {"tile_rows", NULL, &SETTING_COUNT, FIELD(engine.tile_rows), "auto", "auto", .most = LIMIT_IMAGE_SIDE,
     .help = "The height of a tile. It never changes a picture."},

    {"slurm_workers", "Slurm", &SETTING_COUNT, FIELD(engine.slurm.workers), "none", "none", .most = MOST_DEVICES,
     .needs_restart = true, .help = "The most workers to ask Slurm for."},
    {"slurm_spool", NULL, &SETTING_PATH, FIELD(engine.slurm.spool), "none", "none", .needs_restart = true,
     .help = "A folder that this machine and every node have at the same path."},
    {"slurm_partition", NULL, &SETTING_TEXT, FIELD(engine.slurm.partition), "auto", "auto",
     .help = "The partition. auto is Slurm's default."},
    {"slurm_account", NULL, &SETTING_TEXT, FIELD(engine.slurm.account), "auto", "auto",
     .help = "The account to charge. auto is Slurm's default."},
    {"slurm_gres", NULL, &SETTING_TEXT, FIELD(engine.slurm.gres), "auto", "auto",
     .help = "What each worker needs, such as gpu:h100:1. auto is gpu:1, or nothing with slurm_cpu."},
    {"slurm_time", NULL, &SETTING_DURATION, FIELD(engine.slurm.time_limit), "1 h", "auto",
     .help = "Each allocation's time limit. auto is the partition's."},
    {"slurm_options", NULL, &SETTING_OPTIONS, FIELD(engine.slurm.options), "none", "none",
     .help = "Further options of srun, such as --cpus-per-task=8 --mem=32G."},
    {"slurm_program", NULL, &SETTING_PATH, FIELD(engine.slurm.program), "auto", "auto",
     .help = "Where the nodes have kilnd. auto is where this machine has it."},
    {"slurm_cpu", NULL, &SETTING_SWITCH, FIELD(engine.slurm.uses_cpu), "no", .needs_restart = true,
     .help = "Render on the nodes' CPUs, not on GPUs."},
    {"slurm_mix_models", NULL, &SETTING_SWITCH, FIELD(engine.slurm.mixes_models), "no", .needs_restart = true,
     .help = "Let one job use several models of GPU at once. Its last bits then vary."},
    {"slurm_worth", NULL, &SETTING_DURATION, FIELD(engine.slurm.worth), "10 s", .least = USEC_PER_MS,
     .help = "Ask for a worker for each this much work that a job has left, and for a job that has waited this long."},
    {"slurm_idle_exit", NULL, &SETTING_DURATION, FIELD(engine.slurm.idle_exit), "30 s", .least = 500 * USEC_PER_MS,
     .help = "Give back a worker that has had no job for this long."},
    {"slurm_spool_wait", NULL, &SETTING_DURATION, FIELD(engine.slurm.spool_wait), "90 s", .least = USEC_PER_MS,
     .help = "How long a new file in the spool may take to show on another machine."},
};
// clang-format on
const size_t setting_count = sizeof setting_table / sizeof *setting_table;
static_assert(sizeof setting_table <= MOST_SETTINGS * sizeof(setting), "raise MOST_SETTINGS");

const setting *setting_find(const char *key, kiln_error *error) {
    near_miss miss = {.written = key};
    for (size_t i = 0; i < setting_count; i++) {
        if (strcmp(key, setting_table[i].key) == 0) {
            return &setting_table[i];
        }
        near_miss_offer(&miss, setting_table[i].key);
    }
    if (miss.meant) {
        error_set(error, ERROR_INVALID, "unknown key \"%.64s\"; did you mean \"%s\"?", key, miss.meant);
    } else {
        error_set(error, ERROR_INVALID, "unknown key \"%.64s\"; kilnd.conf(5) lists the keys", key);
    }
    return NULL;
}

static bool refuse(const setting *which, const char *expected, const char *text, kiln_error *error) {
    return error_set(error, ERROR_INVALID, "expected %s%s%s, not \"%.100s\"", expected, which->unset ? ", or " : "",
                     which->unset ? which->unset : "", text);
}

static bool assign_number(const setting *which, const char *text, void *field, kiln_error *error) {
    uint64_t value = 0;
    uint64_t least = which->least ? which->least : 1;
    uint64_t most = which->most ? which->most : which->type->most;
    if (!setting_read_number(which->type, text, &value)) {
        return refuse(which, which->type->expected, text, error);
    }
    if (value < least || value > most) {
        char range[80];
        (void)snprintf(range, sizeof range, "%s to %s", setting_write_number(which->type, least).text,
                       setting_write_number(which->type, most).text);
        return refuse(which, range, text, error);
    }
    if (which->size == sizeof(uint32_t)) {
        *(uint32_t *)field = (uint32_t)value;
    } else {
        *(uint64_t *)field = value;
    }
    return true;
}

static bool assign_text(const setting *which, const char *text, char *field, kiln_error *error) {
    char tidied[sizeof(settings)];
    if ((size_t)snprintf(tidied, which->size, "%s", text) >= which->size) {
        return error_set(error, ERROR_INVALID, "the value is longer than %zu bytes", which->size - 1);
    }
    if (!*text || (which->type->tidy && !which->type->tidy(tidied))) {
        return refuse(which, which->type->expected, text, error);
    }
    /* The padding lets settings be compared as bytes. */
    memset(field, 0, which->size);
    memcpy(field, tidied, strlen(tidied) + 1);
    return true;
}

bool setting_assign(const setting *which, const char *text, settings *out, kiln_error *error) {
    void *field = (char *)out + which->offset;
    if (which->unset && strcasecmp(text, which->unset) == 0) {
        memset(field, 0, which->size);
        return true;
    }
    if (which->type == &SETTING_SWITCH) {
        return setting_read_switch(text, field) || refuse(which, which->type->expected, text, error);
    }
    return which->type->units ? assign_number(which, text, field, error) : assign_text(which, text, field, error);
}

void setting_print(const setting *which, const settings *values, FILE *stream) {
    const void *field = (const char *)values + which->offset;
    if (which->type == &SETTING_SWITCH) {
        (void)fputs(*(const bool *)field ? "yes" : "no", stream);
    } else if (which->type->units) {
        uint64_t value = which->size == sizeof(uint32_t) ? *(const uint32_t *)field : *(const uint64_t *)field;
        (void)fputs(value ? setting_write_number(which->type, value).text : which->unset, stream);
    } else {
        (void)fputs(*(const char *)field ? field : which->unset, stream);
    }
}
