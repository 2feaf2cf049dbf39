/* What the administrator can set, from the configuration file and the command line. Plain data, so it can be copied.
 * An empty text or a 0 means "none" or "no limit" unless it says otherwise. */
#pragma once

#include "core/scene/names.h"
#include "daemon/clock.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* `listen`, `no_auth` and `request_timeout` are read at the start only, as is whether there is a certificate. */
typedef struct {
    char listen[256];
    bool no_auth;
    char tls_certificate[PATH_MAX], tls_key[PATH_MAX];
    char public_url[1024];   /* As users reach it through a proxy, perhaps with a path; no slash at the end. */
    char cors_origins[4096]; /* With spaces between them. */
    usec request_timeout;    /* For a head, and for each stretch of a body. */
} http_settings;

/* `data_folder` is read at the start only. */
typedef struct {
    char data_folder[PATH_MAX];
    uint64_t cache_bytes;      /* The most disk that imported scenes keep when no job needs them. */
    uint64_t reserved_bytes;   /* New work is refused while the disk has less than this free. */
    uint64_t user_disk_bytes;  /* For each user's jobs and assets. */
    uint32_t user_queued_jobs; /* For each user's jobs that have not ended. */
    usec result_lifetime;      /* From a job's end until it is removed. */
    usec transient_lifetime;   /* The same for a transient job. */
    usec asset_lifetime;       /* From an asset's last use until it is removed. */
    usec link_lifetime;        /* Of a signed link. */
} store_settings;

/* The first four are read at the start only. */
typedef struct {
    uint32_t workers; /* The most at a time; 0 for no pool. */
    bool uses_cpu, mixes_models;
    char spool[PATH_MAX];
    char program[PATH_MAX]; /* On the nodes; empty for the daemon's own path. */
    char partition[256], account[256];
    char gres[256];     /* Empty for one GPU, or with `uses_cpu` for none. */
    char options[1024]; /* For srun, with spaces between them. */
    usec time_limit;
    usec worth;      /* Of work, for which one more worker is asked. Never 0, nor are the next two. */
    usec idle_exit;  /* From a worker's last job, or from when it was last wanted, until it is given back. */
    usec spool_wait; /* For a file that another machine has written. */
} slurm_settings;

/* `devices` is read at the start only. */
typedef struct {
    char devices[1024]; /* Names with commas between them; empty for every GPU, or else the CPU. */
    uint32_t tile_rows;
    uint64_t gpu_memory_bytes;  /* For scenes and films, in each GPU's worker. */
    uint64_t host_memory_bytes; /* For all CPU workers, and again for all converters. 0 is half the machine's. */
    uint32_t cpu_threads;       /* Of each worker and converter. */
    bool yield_gpus;            /* Leave a GPU while another program computes on it. */
    usec idle_exit;             /* From a worker's last job until it exits. */
    usec checkpoint_interval;   /* Never 0. */
    usec hang_limit;            /* How long a worker may be silent while it traces. Never 0. */
    slurm_settings slurm;
} engine_settings;

typedef struct {
    http_settings http;
    store_settings store;
    engine_settings engine;
} settings;

/* With no data folder. */
settings settings_defaults(void);
/* As a configuration file. */
void settings_print(const settings *values, FILE *stream);
/* Undoes the changes in `next` that only a restart can make, and returns their keys. */
name_list settings_hold_back(const settings *running, settings *next);
